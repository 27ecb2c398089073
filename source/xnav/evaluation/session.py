"""Brings a policy, robots, a world and a simulator together, for `evaluate` and `play`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xnav.contract.embodiment import Legs
from xnav.errors import XNavError
from xnav.evaluation.records import Record, Scored
from xnav.evaluation.trial import Trial
from xnav.robots.classes import load_class
from xnav.robots.urdf import is_urdf, read_robot
from xnav.runtime.policy import Policy
from xnav.viewing.scene import Frame

PHYSICS = {"newton": "newton_mjwarp", "physx": "ovphysx", "mujoco": "mujoco"}
Show = Callable[[Frame], None]


@dataclass(frozen=True)
class Request:
    policy: str
    robot: str | None
    world: str
    episodes: int
    seed: int
    sim: str | None = None
    device: str | None = None
    scan_fov: float = 270.0
    safety_stop: bool = True
    planner: bool = False
    speed: float | None = None
    override: Path | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.scan_fov <= 360:
            raise XNavError(f"--scan-fov is in degrees, from 1 to 360, not {self.scan_fov}")

    @property
    def blind(self) -> bool:
        """The control: the general policy with no scan and no safety stop, so that it heads straight for the goal."""
        return self.policy == "straight"


@dataclass(frozen=True)
class Session:
    facts: dict[str, Any]
    """What was run, for the report."""
    run: Callable[[Any], Iterator[tuple[int, Scored]]]
    """Yields each episode's number and record. Given a way to show each step, it runs them one after another."""


def prepare(request: Request) -> Session:
    """Checks the whole request before any simulator starts."""
    exported = request.policy in ("general", "straight") or Path(request.policy).suffix.lower() == ".onnx"
    policy = Policy("general" if request.blind else request.policy) if exported else None
    facts = {"policy": request.policy, "world": request.world, "seed": request.seed}
    if policy:
        stop = request.safety_stop and not request.blind
        facts |= {"policy_sha256": policy.sha256, "scan_fov": request.scan_fov, "safety_stop": stop}
    if request.speed:
        facts["speed"] = request.speed
    trial, real = Trial(request.world, request.episodes, request.seed, request.speed), is_urdf(request.robot or "")
    if request.override and not real:
        raise XNavError("--override goes with a URDF's robot")
    needs = {"a URDF's robot": real, "a world from files": trial.site, "--planner": request.planner}
    for what in (what for what, asked in needs.items() if asked):
        if not policy:
            raise XNavError(f"{what} needs the general policy or an exported one, not an expert or a checkpoint")
        if request.sim not in (None, "mujoco"):
            raise XNavError(f"{what} runs only under --sim mujoco")
    if policy and (request.sim == "mujoco" or any(needs.values())):
        return _navigated(request, trial, policy, facts)
    return _batched(request, trial, policy, facts)


def _navigated(request: Request, trial: Trial, policy: Policy, facts: dict[str, Any]) -> Session:
    from xnav.evaluation import navigated

    if request.device not in (None, "cpu"):
        raise XNavError(f"plain MuJoCo runs on the CPU, not on {request.device}")
    name = request.robot or "quad-small"
    robots = read_robot(name, request.override) if is_urdf(name) else trial.bodies(load_class(name))
    legged = isinstance(robots[0].drive if isinstance(robots, list) else robots.robot.legs, Legs)
    policy.require(legged)
    trial.ground(legged)
    setup = navigated.Setup(policy, request.scan_fov, facts["safety_stop"], request.planner, request.blind)

    def run(show: Show | None) -> Iterator[tuple[int, Record]]:
        return navigated.run(trial, robots[:1] if show and isinstance(robots, list) else robots, setup, show)

    return Session(facts | {"robot": name, "sim": "mujoco", "device": "cpu", "planner": request.planner}, run)


def _batched(request: Request, trial: Trial, policy: Policy | None, facts: dict[str, Any]) -> Session:
    from xnav.evaluation import batched
    from xnav.learning.checkpoints import file_hash
    from xnav.learning.expert import Expert, shipped_expert
    from xnav.tasks.settings import TaskSettings, task_robot
    from xnav.tasks.simulation import choose_device

    sim = request.sim or "newton"
    device, name = choose_device(request.device, PHYSICS[sim]), request.robot or "quad-small"
    if policy:
        settings = TaskSettings(load_class(name), actions=policy.manifest.action_space)
        policy.require(legged=settings.robot.kind == "quadruped")
    else:
        expert = Expert.load(shipped_expert(name) if request.policy == "expert" else Path(request.policy))
        name, settings = request.robot or task_robot(expert.content["task"]), expert.settings.env
        expert.require_kind((robot := load_class(name)).kind)
        settings.robot, facts["policy_sha256"] = robot, file_hash(expert.path)

    def run(show: Show | None) -> Iterator[tuple[int, Record]]:
        bodies = trial.bodies(settings.robot)
        task = batched.protocol_task(settings, trial, bodies[:1] if show else bodies, device)
        if policy:
            driver = batched.exported_driver(task, policy, request.scan_fov, facts["safety_stop"], request.blind)
        else:
            driver = batched.expert_driver(expert, device)
        return batched.run(task, PHYSICS[sim], driver, show)

    return Session(facts | {"robot": name, "sim": sim, "device": device}, run)
