"""Distillation's second stage: multi-expert DAgger. The student drives, and each class's expert labels.

An expert labels from the student's own scan and chosen bearing. It cannot then ask for a move that only makes sense
to someone who sees all round, so the student can match it.
"""

from collections import Counter
from collections.abc import Iterator

import torch
from torch import Tensor

from xnav.contract import unified
from xnav.contract.actions import ACTION_LIMIT
from xnav.contract.frames import to_base
from xnav.contract.goal import CONTROL_DT_S
from xnav.learning.expert import Expert
from xnav.learning.fitting import TOTAL, Fitter, Replay
from xnav.learning.nav_act import NavACT
from xnav.learning.ranks import Ranks
from xnav.learning.student_settings import StudentSettings
from xnav.tasks.piloting import GeneralDriver
from xnav.tasks.scanner import Scanner
from xnav.tasks.senses import Senses
from xnav.tasks.simulation import Step
from xnav.tasks.tally import Tally
from xnav.tasks.task import NavTask

STEPS = 8
"""In each iteration."""
_LATER_ACTIONS_WEIGHT = 0.1
_VELOCITY_WEIGHT = 2.0


class Classroom:
    """One expert's robots, driven by the student."""

    def __init__(self, expert: Expert, task: NavTask, step: Step, student: NavACT, settings: StudentSettings) -> None:
        self.task, self._step, self._teacher, self._student = task, step, expert.actor(task.device), student
        scanner = Scanner(task.fleet.nose, task.fleet.ray_noise, 360).randomize(settings.scanner, CONTROL_DT_S)
        self._driver = GeneralDriver(task, self._think, settings.network.history, settings.network.chunk, scanner)
        self._handover = settings.teacher_share * torch.rand(task.num_envs, device=task.device)
        self._noise, self.tally = settings.action_noise, Tally()
        if settings.cloning:
            self._handover.fill_(torch.inf)
        self._open: list[dict[str, Tensor]] = []
        """The last steps' rows, whose chunks of labels are still being filled."""

    def _think(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        bearing = self._student.bearing(inputs)
        self._context = self._student.context(inputs, bearing)
        return *self._student.act(inputs["history"], self._context), bearing

    @torch.no_grad()
    def collect(self, progress: float) -> dict[str, Tensor] | None:
        """Takes one step, and returns the rows whose chunks that completes."""
        task, pilot, chunk = self.task, self._driver.pilot, self._student.settings.chunk
        senses = Senses(task, timeless=True)
        action = self._driver(task, senses)
        if self._student.wayfinder:
            senses.route_bearing, senses.seen_ranges = pilot.bearing, pilot.memory.ranges
        label = self._teacher(task.read(senses, "policy")).clamp(-ACTION_LIMIT, ACTION_LIMIT)
        rows = {
            "history": pilot.inputs["history"],
            "context": self._context,
            "velocity": to_base(task.state.quat, task.state.velocity),
        }
        blank = label.new_zeros(task.num_envs, chunk, unified.ACTION_SIZE)
        self._open.insert(0, rows | {"actions": blank, "weights": blank.clone()})
        wide, share = unified.widen(label), unified.widen(torch.ones_like(label)) / task.num_actions
        for age, rows in enumerate(self._open):
            rows["actions"][:, age] = wide
            rows["weights"][:, age] = share * (task.steps >= age)[:, None] * (_LATER_ACTIONS_WEIGHT if age else 1)

        action = torch.where((progress < self._handover)[:, None], label, action)
        outcome = self._step(action + self._noise * torch.randn_like(action)).outcome
        self.tally.add(self.tally.row({}, outcome), task.num_envs)
        pilot.action = task.actions[:, 0]
        return self._open.pop() if len(self._open) == chunk else None


def imitation_loss(student: NavACT, rows: dict[str, Tensor]) -> Tensor:
    actions, velocity = student.act(rows["history"], rows["context"])
    errors = torch.nn.functional.smooth_l1_loss(actions, rows["actions"], reduction="none", beta=0.5)
    drift = (velocity - rows["velocity"]).square().sum(1).mean()
    return (rows["weights"] * errors).sum((1, 2)).mean() + _VELOCITY_WEIGHT * drift


def teach_student(
    student: NavACT, classrooms: list[Classroom], settings: StudentSettings, span: range, ranks: Ranks
) -> Iterator[dict[str, float]]:
    each = STEPS * sum(room.task.num_envs for room in classrooms)
    replay = Replay(settings.memory_gb, len(span) * each)
    parameters = [p for name, p in student.named_parameters() if not name.startswith("wayfinder.")]
    fitter = Fitter(lambda rows: {TOTAL: imitation_loss(student, rows)}, parameters, settings.learning_rate, ranks)
    for iteration in span:
        progress, ends = iteration / span.stop, Counter[str]()
        for room in classrooms:
            for _ in range(STEPS):
                while (rows := room.collect(progress)) is None:
                    pass
                replay.add(rows)
            ends.update({key: int(n) for key, n in room.tally.drain().items()})
        yield {**ends, **fitter.fit(replay, settings.passes * each, progress)}
