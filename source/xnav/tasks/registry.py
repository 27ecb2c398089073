"""Registers each task with Gymnasium. Isaac Lab's command line imports this module, so it loads no simulator."""

from typing import Any

import gymnasium as gym

from xnav.contract import image_goal
from xnav.tasks.settings import task_names


def _register(name: str) -> None:
    def env_cfg() -> Any:
        from xnav.tasks.isaac_cfg import env_cfg

        return env_cfg(name)

    def runner_cfg() -> Any:
        from xnav.tasks.isaac_cfg import runner_cfg

        return runner_cfg(name)

    gym.register(
        id=name,
        entry_point="xnav.tasks.isaac_env:NavEnv",
        disable_env_checker=True,
        kwargs={"env_cfg_entry_point": env_cfg, "rsl_rl_cfg_entry_point": runner_cfg, "default_agent": "rsl_rl"},
    )


for _name in task_names():
    _register(_name)
for _name in image_goal.tasks():
    gym.register(_name, "xnav.imagenav.gym_env:ImageNavEnv", disable_env_checker=True, kwargs={"task": _name})
