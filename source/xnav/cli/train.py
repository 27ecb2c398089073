"""Train one class's expert with PPO, or an image-goal policy.

Settings take Hydra's overrides, such as env.reward.c_reg=0.02, agent.learning_rate=5e-4, presets=paper or
physics=mujoco. An image-goal task's are under imagenav, such as imagenav.houses=100. Ctrl-C saves, and --checkpoint
goes on from there.
"""

import argparse
import json
from pathlib import Path

from xnav.cli import _image_goal
from xnav.cli._options import add_override, add_seed_and_device, add_training_options, positive, say
from xnav.errors import NothingLeft, XNavError

_CUDA_ENVS, _MUJOCO_ENVS, _SLOW_ENVS = 4096, 1024, 512


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--task", help="Nav-Quad-Small, Nav-Quad-Large, Nav-Wheeled, or ImageNav-Single, -Small, -Medium or -Large"
    )
    parser.add_argument("--robot", help="fine-tune the nearest shipped expert on bodies like this URDF's")
    add_override(parser)
    parser.add_argument("--max_iterations", type=positive, help="stop after this iteration, counting resumed ones")
    add_seed_and_device(parser)
    add_training_options(parser, shipped="expert", log_dir="logs/rsl_rl")
    parser.add_argument("--viz", choices=["none"], help="accepted as in Isaac Lab; watch a checkpoint with play")


def around_robot(args: argparse.Namespace) -> None:
    """Fills in the task, the bodies and the first weights."""
    from xnav.robots.classes import load_class
    from xnav.robots.urdf import read_robot
    from xnav.robots.urdf.family import family, nearest
    from xnav.settings import plain
    from xnav.tasks.settings import task_names, task_robot

    description = read_robot(args.robot, args.override)
    classes = {task: load_class(task_robot(task)) for task in ([args.task] if args.task else task_names())}
    task = nearest(description, classes)
    if task is None:
        raise XNavError(f"{args.task} trains another kind of robot than {args.robot}")
    args.task, args.run_name = task, args.run_name or Path(args.robot).stem
    args.overrides = [f"env.robot={json.dumps(plain(family(description, classes[task])))}", *args.overrides]
    if not args.checkpoint:
        args.init = args.init or "expert"


def run(args: argparse.Namespace) -> int:
    if _image_goal.is_task(args.task):
        return _image_goal.train(args)
    from xnav.tasks.settings import load_settings, task_robot

    if args.robot:
        around_robot(args)
    elif not args.task or args.override:
        raise XNavError("give --task, or --robot with a URDF; only that takes --override")
    settings = load_settings(args.task, args.overrides)

    from xnav.learning.expert import Expert, shipped_expert
    from xnav.learning.ppo import train_expert
    from xnav.learning.ranks import join
    from xnav.learning.run import Run, latest_checkpoint

    root, earlier = args.log_dir / args.task, None
    if source := args.checkpoint or args.init:
        named = {"latest": lambda: latest_checkpoint(root), "expert": lambda: shipped_expert(task_robot(args.task))}
        earlier = Expert.load(named[source]() if source in named else Path(source))
        earlier.require_kind(settings.env.robot.kind)
        if args.checkpoint and earlier.content["task"] != args.task:
            raise XNavError(f"{earlier.path} is of {earlier.content['task']}; use --init to start {args.task} from it")
        if args.checkpoint:
            settings = load_settings(args.task, args.overrides, earlier.content["settings"])
        earlier.require_interface(settings)
    settings.agent.max_iterations = args.max_iterations or settings.agent.max_iterations
    first = earlier.content["iteration"] if earlier and args.checkpoint else 0
    if first >= settings.agent.max_iterations:
        raise NothingLeft(f"the checkpoint has had {first} iterations; give a larger --max_iterations to go on")

    with join(args.device, settings.physics) as ranks:
        run = Run(root, args.run_name, ranks, say)
        slow = ranks.device == "cpu" and settings.physics != "mujoco"
        count = args.num_envs or (_SLOW_ENVS if slow else _MUJOCO_ENVS if ranks.device == "cpu" else _CUDA_ENVS)
        run.say(f"Building {count:,} different robots for {args.task}, on {settings.physics} and {ranks.device}.")
        if slow:
            run.say("The first start compiles kernels for minutes. On a CPU, physics=mujoco is several times faster.")
        stage = {"command": args.command, "seed": args.seed}
        return train_expert(args.task, settings, count, stage, earlier, first, run)
