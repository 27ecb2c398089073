"""Runs distillation's two stages."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from xnav.errors import XNavError
from xnav.learning import dagger, scouting
from xnav.learning.expert import Expert, shipped_expert
from xnav.learning.run import Figures, Run
from xnav.learning.stages import run_stages
from xnav.learning.student import Student
from xnav.robots.classes import class_names
from xnav.settings import plain
from xnav.tasks.missions import Curriculum
from xnav.tasks.simulation import simulate
from xnav.tasks.task import NavTask

_PARTS = 1000
"""Keeps a student's bodies apart from those that its experts saw."""
_WHEELED_SHARE = 0.5


def load_experts(names: list[str]) -> list[Expert]:
    """Each is a shipped class's name, or a checkpoint."""
    experts = [Expert.load(shipped_expert(name) if name in class_names() else Path(name)) for name in names]
    if len({e.settings.env.actions for e in experts if e.settings.env.robot.kind == "quadruped"}) > 1:
        raise XNavError("the quadruped experts differ in env.actions, so one student cannot follow them all")
    return experts


def distill(student: Student, experts: list[Expert], robots: int, stage: dict[str, Any], run: Run) -> int:
    """Runs what is left of both stages. `stage` holds the command and seed. Returns the exit status."""
    settings, ranks = student.settings, run.ranks
    totals = {
        "wayfinder": settings.wayfinder_iterations * settings.network.wayfinder,
        "dagger": settings.dagger_iterations,
    }
    student.network.to(ranks.device)

    def start(name: str, span: range, stack: ExitStack) -> tuple[Iterator[Figures], int]:
        seed, part = stage["seed"], ranks.part(_PARTS * len(student.history))
        if name == "wayfinder":
            assert student.network.wayfinder
            scouts = scouting.Scouts(settings, robots, seed, part, ranks.device)
            lessons = scouting.teach_wayfinder(student.network.wayfinder, scouts, settings, span, ranks)
            return lessons, scouting.STEPS * robots
        rooms = list(_classrooms(student, experts, robots, seed, part, ranks.device, stack))
        lessons = dagger.teach_student(student.network, rooms, settings, span, ranks)
        return lessons, dagger.STEPS * sum(room.task.num_envs for room in rooms)

    return run_stages(student, totals, start, stage, run)


def _classrooms(
    student: Student, experts: list[Expert], robots: int, seed: int, part: int, device: str, stack: ExitStack
) -> Iterator[dagger.Classroom]:
    """Isaac Lab holds one kind of robot in a process, so the classes run side by side in plain MuJoCo.

    Only that runs on the CPU: their scans, experts and student are on `device`.
    """
    # A network soon forgets the robots that no expert labels, so it must not claim them.
    student.training_ranges = {}
    shares = [_WHEELED_SHARE if expert.settings.env.robot.kind == "wheeled" else 1 for expert in experts]
    for i, (expert, share) in enumerate(zip(experts, shares, strict=True)):
        settings = replace(expert.settings.env, substeps=student.settings.substeps)
        count = max(round(robots * share / sum(shares)), 1)
        task = NavTask.for_training(settings, count, seed, device, part + i, rewarded=False)
        assert isinstance(task.missions, Curriculum)
        task.missions.scatter()
        name, robot = expert.content["task"], plain(settings.robot)
        if robot not in student.training_ranges.values():
            student.training_ranges[
                f"{name}-{len(student.training_ranges)}" if name in student.training_ranges else name
            ] = robot
        if task.fleet.legs:
            student.action_space = settings.actions
        step = stack.enter_context(simulate(task, "mujoco"))
        yield dagger.Classroom(expert, task, step, student.network, student.settings)
