"""What each part of the method is worth.

Experts differ in their reward or in the whole preset, and students in one part of the network or of its training.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import PositiveInt

from xnav.errors import XNavError
from xnav.robots.classes import load_class
from xnav.studies.cells import Cells
from xnav.studies.findings import Findings, Plot, Table
from xnav.studies.scoring import Episodes, Exam, close_up, outcomes, pooled, scores, success
from xnav.studies.training import ExpertBudget, StudentBudget
from xnav.tasks.settings import task_robot

Runs = dict[tuple[str, str], list[Episodes]]
"""Each seed's episodes, by arm and robot class."""


@dataclass(frozen=True)
class StudentArm:
    overrides: list[str] = field(default_factory=list)
    teachers: str | None = None
    """The arm whose experts it learns from, in place of the shipped ones."""


@dataclass(frozen=True)
class Settings:
    tasks: list[str]
    experts: dict[str, list[str] | None]
    """Each arm's overrides. Here and in `students`, null leaves an arm out."""
    expert: ExpertBudget
    expert_seeds: PositiveInt
    students: dict[str, StudentArm | None]
    student: StudentBudget
    student_seeds: PositiveInt
    exam: Exam

    def __post_init__(self) -> None:
        # A mistake in the last arm must not wait for the others to train.
        for overrides in self.experts.values():
            for task in self.tasks:
                self.expert.settings(task, overrides or [])
        for name, arm in self.students.items():
            self.student.settings(arm.overrides if arm else [])
            if arm and arm.teachers is not None and (self.experts.get(arm.teachers) is None or not self.tasks):
                raise XNavError(f"students.{name}.teachers: no experts are trained as '{arm.teachers}'")


def _experts(settings: Settings, cells: Cells) -> Iterator[tuple[str, str, Episodes]]:
    for seed in range(cells.seed, cells.seed + settings.expert_seeds):
        for name, overrides in settings.experts.items():
            for task in settings.tasks if overrides is not None else []:
                cells.say(f"\nExpert: {name}")
                path, robot = settings.expert.train(cells, task, overrides or [], seed), task_robot(task)
                yield name, robot, settings.exam.of_expert(cells, path, load_class(robot), seed)


def _students(settings: Settings, cells: Cells) -> Iterator[tuple[str, str, Episodes]]:
    for seed in range(cells.seed, cells.seed + settings.student_seeds):
        for name, arm in settings.students.items():
            if arm is None:
                continue
            cells.say(f"\nStudent: {name}")
            robots, teachers = settings.student.robots, None
            if arm.teachers is not None:
                overrides, robots = settings.experts[arm.teachers] or [], list(map(task_robot, settings.tasks))
                teachers = [settings.expert.train(cells, task, overrides, seed) for task in settings.tasks]
            path = settings.student.train(cells, arm.overrides, seed, teachers)
            for robot in robots:
                yield name, robot, settings.exam.of_student(cells, path, load_class(robot), seed)


def _parts(kind: str, runs: Runs, note: str) -> dict[str, Table | Plot]:
    parts: dict[str, Table | Plot] = {}
    for robot in dict.fromkeys(robot for _, robot in runs):
        rows = [{"Arm": name} | scores(*seeds) for (name, own), seeds in runs.items() if own == robot]
        table = Table(f"{kind.capitalize()}, on unseen {robot} bodies", rows, note)
        parts |= {f"{kind}-{robot}": table, f"{kind}-{robot}-success": table.plot("Success")}
    name, robot = min(runs, key=lambda arm: success(pooled(runs[arm])).value)
    return parts | close_up(
        f"{kind}-weakest", f"the weakest of the {kind}, {name} on {robot}", pooled(runs[name, robot])
    )


def run(settings: Settings, cells: Cells) -> Findings:
    stages = {"experts": (_experts, settings.expert.steps), "students": (_students, settings.student.steps)}
    parts: dict[str, Table | Plot] = {}
    data = []
    for kind, (stage, steps) in stages.items():
        runs: Runs = {}
        for name, robot, episodes in stage(settings, cells):
            runs.setdefault((name, robot), []).append(episodes)
            data.append({"kind": kind, "arm": name, "robot": robot, "episodes": outcomes(episodes)})
        if runs:
            parts |= _parts(kind, runs, f"Each had about {steps:,} steps. Intervals are over episodes, not over seeds.")
    return Findings(parts, {"runs": data})
