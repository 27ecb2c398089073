"""Train one class's expert with PPO.

Settings take Hydra's overrides, such as env.reward.c_reg=0.02, agent.learning_rate=5e-4, presets=paper or
physics=mujoco. Ctrl-C saves, and --checkpoint goes on from there.
"""

import argparse
from pathlib import Path

from xnav.cli._options import add_seed_and_device, add_training_options, command_line, positive, say
from xnav.errors import XNavError

_CUDA_ENVS, _MUJOCO_ENVS, _CPU_ENVS = 4096, 1024, 512


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", required=True, help="Nav-Quad-Small, Nav-Quad-Large or Nav-Wheeled")
    parser.add_argument("--max_iterations", type=positive, help="stop after this iteration, counting resumed ones")
    add_seed_and_device(parser)
    add_training_options(parser, shipped="expert", log_dir="logs/rsl_rl")
    parser.add_argument("--viz", choices=["none"], help="accepted as in Isaac Lab; watch a checkpoint with play")


def run(args: argparse.Namespace) -> int:
    from xnav.tasks.settings import load_settings, task_robot

    settings = load_settings(args.task, args.overrides)

    import yaml

    from xnav.learning import checkpoints
    from xnav.learning.expert import KIND, Expert, shipped_expert
    from xnav.learning.ppo import ExpertTrainer
    from xnav.learning.run import latest_checkpoint, new_folder, supervise
    from xnav.settings import plain
    from xnav.tasks.simulation import choose_device, simulate
    from xnav.tasks.task import NavTask

    root, first, earlier = args.log_dir / args.task, 0, None
    if source := args.checkpoint or args.init:
        named = {"latest": lambda: latest_checkpoint(root), "expert": lambda: shipped_expert(task_robot(args.task))}
        earlier = Expert.load(named[source]() if source in named else Path(source))
        earlier.require_kind(settings.env.robot.kind)
        if args.checkpoint and earlier.content["task"] != args.task:
            raise XNavError(f"{earlier.path} is of {earlier.content['task']}; use --init to start {args.task} from it")
        if args.checkpoint:
            settings = load_settings(args.task, args.overrides, earlier.content["settings"])
            first = earlier.content["iteration"]
    settings.agent.max_iterations = args.max_iterations or settings.agent.max_iterations
    if first >= settings.agent.max_iterations:
        raise XNavError(f"the checkpoint has had {first} iterations; give a larger --max_iterations to go on")
    device = choose_device(args.device, settings.physics)
    count = args.num_envs or (
        _MUJOCO_ENVS if settings.physics == "mujoco" else _CPU_ENVS if device == "cpu" else _CUDA_ENVS
    )

    say(f"Building {count:,} different robots for {args.task}, on {settings.physics} and {device}.")
    history = earlier.content["history"] if earlier else []
    task = NavTask.for_training(settings.env, count, args.seed, device, part=len(history))
    trainer = ExpertTrainer(task, settings.agent)
    if earlier:
        trainer.load(earlier.content, with_optimizer=bool(args.checkpoint))
    steps_each = count * settings.agent.num_steps_per_env
    if device == "cpu" and settings.physics != "mujoco":
        say("The first start compiles kernels for a few minutes. On a CPU, physics=mujoco trains several times faster.")

    def save(iteration: int) -> Path:
        stage = {"command": command_line("train"), "seed": args.seed, "steps": (iteration - first) * steps_each}
        record = {"task": args.task, "settings": plain(settings), "iteration": iteration, "history": [*history, stage]}
        checkpoints.save(folder / f"model_{iteration}.pt", KIND, record | trainer.ppo.save())
        return folder / f"model_{iteration}.pt"

    with simulate(task, settings.physics) as step:
        folder = new_folder(root, args.run_name)
        (folder / "settings.yaml").write_text(yaml.safe_dump(plain(settings), default_flow_style=None))
        say(f"Logging to {folder}")
        span = range(first, settings.agent.max_iterations)
        return supervise(trainer.iterations(step), span, steps_each, folder, save, say)
