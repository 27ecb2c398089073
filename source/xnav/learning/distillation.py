"""Sets up distillation's two stages."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from xnav.errors import XNavError
from xnav.learning import dagger, scouting
from xnav.learning.expert import Expert, shipped_expert
from xnav.learning.run import Figures
from xnav.learning.student import Student
from xnav.robots.classes import class_names
from xnav.seeds import Draw, Stream, generator
from xnav.settings import plain
from xnav.tasks.simulation import simulate
from xnav.tasks.task import NavTask

Stage = tuple[Iterator[Figures], int]
"""Its iterations, and the steps that each takes."""
_PARTS = 1000
"""Keeps a student's bodies apart from those that its experts saw."""
_WHEELED_SHARE = 0.5


def load_experts(names: list[str]) -> list[Expert]:
    """Each is a shipped class's name, or a checkpoint."""
    experts = [Expert.load(shipped_expert(name) if name in class_names() else Path(name)) for name in names]
    if len({e.settings.env.actions for e in experts if e.settings.env.robot.kind == "quadruped"}) > 1:
        raise XNavError("the quadruped experts differ in env.actions, so one student cannot follow them all")
    return experts


@contextmanager
def wayfinder_stage(student: Student, span: range, robots: int, seed: int, device: str) -> Iterator[Stage]:
    assert student.network.wayfinder
    part = _PARTS * len(student.history)
    torch.manual_seed(int(generator(Stream.TRAINING, seed, Draw.NOISE, part).integers(2**62)))
    scouts = scouting.Scouts(student.settings, robots, seed, part, device)
    yield scouting.teach_wayfinder(student.network.wayfinder, scouts, student.settings, span), scouting.STEPS * robots


@contextmanager
def dagger_stage(student: Student, span: range, robots: int, seed: int, experts: list[Expert]) -> Iterator[Stage]:
    """Isaac Lab holds one kind of robot in a process, so the classes run side by side in plain MuJoCo."""
    shares = [_WHEELED_SHARE if expert.settings.env.robot.kind == "wheeled" else 1 for expert in experts]
    with ExitStack() as stack:
        rooms = []
        for i, (expert, share) in enumerate(zip(experts, shares, strict=True)):
            settings = replace(expert.settings.env, substeps=student.settings.substeps)
            count, part = max(round(robots * share / sum(shares)), 1), _PARTS * len(student.history) + i
            task = NavTask.for_training(settings, count, seed, "cpu", part)
            task.missions.scatter()  # type: ignore[attr-defined]
            step = stack.enter_context(simulate(task, "mujoco"))
            rooms.append(dagger.Classroom(expert, task, step, student.network, student.settings))
            name = expert.content["task"]
            taken = student.training_ranges.get(name, plain(settings.robot)) != plain(settings.robot)
            student.training_ranges[f"{name}-{len(student.training_ranges)}" if taken else name] = plain(settings.robot)
            if task.fleet.legs:
                student.action_space = settings.actions
        steps = dagger.STEPS * sum(room.task.num_envs for room in rooms)
        yield dagger.teach_student(student.network, rooms, student.settings, span), steps
