"""Turns the options that `evaluate` and `play` share into episodes that are ready to run."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xnav.cli._options import add_seed_and_device
from xnav.errors import XNavError

if TYPE_CHECKING:
    from xnav.evaluation.records import Record
    from xnav.viewing.scene import Frame

_PHYSICS = {"newton": "newton_mjwarp", "physx": "ovphysx", "mujoco": "mujoco"}
Show = Callable[["Frame"], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", "--checkpoint", default="expert", help="expert, straight, or a file")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--robot", help="quad-small, quad-large, wheeled, or a class's YAML file")
    which.add_argument("--task", help="the robots that this task trains")
    parser.add_argument("--world", default="course", help="course (the default), rough or indoor")
    parser.add_argument("--sim", choices=list(_PHYSICS), default="newton", help="(default: newton)")
    add_seed_and_device(parser)


@dataclass(frozen=True)
class Session:
    facts: dict[str, Any]
    run: Callable[[Show | None], Iterator[tuple[int, "Record"]]]


def prepare(args: argparse.Namespace, episodes: int) -> Session:
    from xnav.evaluation import batched
    from xnav.evaluation.trial import Trial
    from xnav.learning.checkpoints import file_hash
    from xnav.learning.expert import Expert, shipped_expert
    from xnav.robots.classes import load_class
    from xnav.tasks.settings import task_robot
    from xnav.tasks.simulation import choose_device

    trial, physics = Trial(args.world, episodes, args.seed), _PHYSICS[args.sim]
    device = choose_device(args.device, physics)
    robot = task_robot(args.task) if args.task else args.robot
    shipped = args.policy in ("expert", "straight")
    expert = Expert.load(shipped_expert(robot or "quad-small") if shipped else Path(args.policy))
    robot = robot or task_robot(expert.content["task"])
    settings = replace(expert.settings.env, robot=load_class(robot))
    expert.require_kind(settings.robot.kind)

    def run(show: Show | None) -> Iterator[tuple[int, "Record"]]:
        task = batched.protocol_task(settings, trial, trial.bodies(settings.robot), device)
        return batched.run(task, physics, batched.ExpertDriver(expert, device, blind=args.policy == "straight"))

    facts = {"policy": args.policy, "policy_sha256": file_hash(expert.path), "robot": robot, "world": args.world}
    return Session(facts | {"sim": args.sim, "device": device, "seed": args.seed}, run)
