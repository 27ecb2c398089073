"""The tasks as Isaac Lab's users meet them."""

import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import pytest
import torch
import yaml
from isaaclab_tasks.utils import parse_env_cfg
from rsl_rl.runners import OnPolicyRunner

import xnav.tasks.registry  # noqa: F401
from xnav.errors import XNavError
from xnav.evaluation.stock import stock_env
from xnav.tasks.settings import load_settings, task_names
from xnav.tasks.simulation import simulate
from xnav.tasks.task import NavTask

# The quickest level to lay out.
SPARSE = "env.curriculum.levels=['sparse']"


@pytest.mark.parametrize(
    ("task", "physics"), [*((task, "newton_mjwarp") for task in task_names()), ("Nav-Wheeled", "ovphysx")]
)
def test_every_task_steps_and_resets_through_gym(task, physics):
    overrides = [f"physics={physics}", "env.curriculum.episode_s=0.1", "env.reward.c_reg=0.02", SPARSE]
    with closing(gym.make(task, cfg=parse_env_cfg(task, "cpu", 8, overrides=overrides))) as env:
        env.reset()
        assert env.unwrapped.task.settings.reward.c_reg == 0.02
        ended = torch.zeros(8, dtype=torch.bool)
        for _ in range(6):
            observations, reward, terminated, truncated, _ = env.step(torch.zeros(env.action_space.shape))
            ended |= terminated | truncated
        assert observations["policy"].shape == env.observation_space.shape
        assert all(values.isfinite().all() for values in (reward, *observations.values()))
        assert ended.all()


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("env.rewrd=1", "env.rewrd: unknown key"),
        ("env.reward.c_rge=1", "env.reward.c_rge: unknown key"),
        ("env.randomization.added_mass=[2,1]", "inverted"),
    ],
)
def test_bad_overrides_are_refused(override, cause):
    with pytest.raises(XNavError, match=cause):
        gym.make("Nav-Wheeled", cfg=parse_env_cfg("Nav-Wheeled", "cpu", 2, overrides=[override]))


def test_a_built_task_runs_quietly(capsys):
    task = NavTask.for_training(load_settings("Nav-Wheeled", [SPARSE]).env, 8, seed=0, device="cpu")
    with simulate(task, "newton_mjwarp") as step:
        for _ in range(20):
            step(torch.tensor([[1.0, 0.0]]).repeat(8, 1))
    assert task.state.velocity.norm(dim=1).median() > 0.1
    assert capsys.readouterr().out == ""


def test_isaac_labs_own_trainer_finds_and_trains_a_task(tmp_path):
    options = ["--task", "Nav-Wheeled", "--device", "cpu", "--num_envs", "8", "--max_iterations", "1"]
    command = [sys.executable, "-m", "isaaclab", "train", *options, "env.reward.c_reg=0.02", SPARSE]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    (run,) = (tmp_path / "logs/rsl_rl/Nav-Wheeled").iterdir()
    assert (run / "model_0.pt").is_file()
    assert yaml.load((run / "params/env.yaml").read_text(), yaml.BaseLoader)["reward"]["c_reg"] == "0.02"


def test_the_stock_task_trains_offline():
    with stock_env(4, "cpu") as (env, config):
        runner = OnPolicyRunner(env, config, device="cpu")
        runner.learn(1)
        assert env.get_observations()["policy"].shape == (4, 235)
        assert env.get_observations()["policy"].isfinite().all()
