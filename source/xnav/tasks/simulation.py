"""Runs a task on the chosen physics back end."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import torch

from xnav.errors import XNavError
from xnav.sim.thinning import Thinning
from xnav.tasks.task import NavTask, Transition

Step = Callable[[torch.Tensor], Transition]
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stops glibc from giving each large tensor's pages back to the system, which can triple the cost of CPU maths."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)


def choose_device(requested: str | None, physics: str = "") -> str:
    """CUDA where there is one and the back end can use it, else the CPU. Readies this process to compute on it."""
    keep_freed_memory()
    torch.backends.cuda.matmul.allow_tf32 = True  # As Isaac Lab's own trainer does.
    if requested is None:
        return "cuda:0" if torch.cuda.is_available() and physics != "mujoco" else "cpu"
    kind, _, index = requested.partition(":")
    if requested != "cpu" and (kind != "cuda" or not (index or "0").isdigit()):
        raise XNavError(f"unknown device '{requested}'; use cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise XNavError(f"--device {requested}: this machine has no such CUDA GPU; use --device cpu")
    if kind == "cuda" and physics == "mujoco":
        raise XNavError("plain MuJoCo runs on the CPU; use --device cpu")
    return f"cuda:{index or 0}" if kind == "cuda" else "cpu"


@contextmanager
def simulate(task: NavTask, physics: str) -> Iterator[Step]:
    """Yields the function that takes one control step."""
    with ExitStack() as stack:
        if physics == "mujoco":
            from xnav.sim.mujoco_batch import MujocoBatch

            batch = MujocoBatch(task.scene, torch.get_num_threads(), task.device)
            task.attach(batch)

            def advance(actions: torch.Tensor) -> None:
                task.act(actions)
                batch.advance(~task.idle)
        elif physics == "newton_mjwarp" and task.device.type == "cpu" and not task.rewarded:
            from xnav.sim.isaac.launch import open_physics

            # On a CPU each robot costs its own time, and in an evaluation half of them would be waiting for the rest.
            thinning = stack.enter_context(closing(Thinning(task.scene, lambda s: open_physics(s, physics, "cpu"))))
            task.attach(thinning)

            def advance(actions: torch.Tensor) -> None:
                thinning.keep(~task.idle)
                task.act(actions)
                thinning.advance()
        else:
            from xnav.sim.isaac.launch import open_physics

            simulator = stack.enter_context(open_physics(task.scene, physics, str(task.device)))
            task.attach(simulator)

            def advance(actions: torch.Tensor) -> None:
                task.act(actions)
                simulator.advance()

        def step(actions: torch.Tensor) -> Transition:
            advance(actions)
            return task.settle()

        yield step
