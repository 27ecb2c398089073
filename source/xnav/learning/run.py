"""What every training command shares: its folder, progress line, TensorBoard log, and saving when told to stop."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from xnav.errors import XNavError

_SAVE_EVERY_S = 120
_PRINT_EVERY_S = 10
Figures = dict[str, float]


def new_folder(root: Path, run_name: str = "") -> Path:
    """A folder that no other run has, named by the time as in Isaac Lab."""
    if "/" in run_name:
        raise XNavError(f"the run name '{run_name}' cannot hold a slash")
    root.mkdir(parents=True, exist_ok=True)
    while True:
        folder = root / "_".join(filter(None, (f"{datetime.now():%Y-%m-%d_%H-%M-%S}", run_name)))
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            time.sleep(0.2)


def latest_checkpoint(root: Path) -> Path:
    found = sorted(root.glob("*/model_*.pt"), key=lambda path: path.stat().st_mtime)
    if not found:
        raise XNavError(f"there is no checkpoint under {root}")
    return found[-1]


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collects requests to stop, so that the work in hand can end first. A second Ctrl-C interrupts."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Outcomes:
    """Rates over about the last thousand episodes."""

    def __init__(self) -> None:
        self._counts: Figures = {}
        self.diverged = 0

    def update(self, figures: Figures) -> Figures:
        new = {key.partition("/")[2]: n for key, n in figures.items() if key.startswith("Episodes/")}
        keep = 1 / (1 + sum(new.values()) / 1000)
        self._counts = {name: keep * self._counts.get(name, 0) + n for name, n in new.items()}
        self.diverged += int(new.get("diverged", 0))
        total = sum(self._counts.values())
        return {f"Rates/{name}": n / total for name, n in self._counts.items() if total}


def supervise(
    iterations: Iterator[Figures],
    span: range,
    steps_each: int,
    folder: Path,
    save: Callable[[int], Path],
    say: Callable[[str], None],
) -> int:
    """Takes the iterations numbered `span`, saving on the way and at the end. Returns the exit status."""
    outcomes = Outcomes()
    with _deferred_signals() as stop, SummaryWriter(str(folder)) as board:
        started = saved = time.monotonic()
        printed = warm = 0.0
        for count, (number, figures) in enumerate(zip(span, iterations, strict=False)):
            now, last = time.monotonic(), bool(stop) or number == span[-1]
            # The first iteration compiles kernels, so it says little about the rest.
            warm = warm or now
            each = (now - warm) / count if count else now - started
            figures |= outcomes.update(figures) | {"Speed/steps_per_second": steps_each / each}
            for name, value in figures.items():
                board.add_scalar(name, value, number + 1)
            if last or now - saved > _SAVE_EVERY_S:
                path, saved = save(number + 1), now
            if last or (count and now - printed > _PRINT_EVERY_S):
                say(_progress(number + 1, span.stop, figures, each * (span[-1] - number), outcomes.diverged))
                printed = now
            if last:
                say(f"Saved {path}")
                break
    return 128 + stop[0] if stop else 0


def _progress(number: int, total: int, figures: Figures, seconds_left: float, diverged: int) -> str:
    parts = [f"{number}/{total}", f"{timedelta(seconds=round(seconds_left))} left"]
    parts.append(f"{figures['Speed/steps_per_second']:,.0f} steps/s")
    parts += [f"{n} {figures[f'Rates/{n}']:.1%}" for n in ("success", "collision", "fall") if f"Rates/{n}" in figures]
    shown = {"Curriculum/level": "level", "Reward/total": "reward", "Loss/total": "loss"}
    parts += [f"{label} {figures[key]:.3g}" for key, label in shown.items() if key in figures]
    return "  ".join(parts + [f"{diverged} worlds reset after blowing up"] * bool(diverged))
