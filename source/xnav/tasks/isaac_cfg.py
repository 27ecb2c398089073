"""A task's settings as the configuration classes that Isaac Lab's own `train` and `play` read and override."""

from dataclasses import fields
from typing import Any

import torch
from isaaclab.envs import DirectRLEnvCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass, to_dict
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoAlgorithmCfg
from isaaclab_tasks.utils import PresetCfg
from isaaclab_visualizers.viser import ViserVisualizerCfg

from xnav.errors import XNavError
from xnav.sim.isaac.config import physics_cfg
from xnav.tasks.agent import rsl_rl_config
from xnav.tasks.settings import TaskSettings, load_settings

_GPU_ENVS, _CPU_ENVS = 4096, 256
_SETTINGS = tuple(field.name for field in fields(TaskSettings))
# Isaac Lab's class has no default for these. The values are rsl-rl's own.
_PPO_DEFAULTS = {"schedule": "adaptive", "max_grad_norm": 1.0, "value_loss_coef": 1.0}


@configclass
class NavPhysicsCfg(PresetCfg):
    """The names that `physics=NAME` accepts."""

    newton_mjwarp = physics_cfg("newton_mjwarp")
    ovphysx = physics_cfg("ovphysx")
    isaacsim_physx = physics_cfg("isaacsim_physx")
    default = newton_mjwarp


@configclass
class NavEnvCfg(DirectRLEnvCfg):
    """`env_cfg` adds each field of `TaskSettings`. `NavEnv` derives the scene, spaces and time step from those."""

    task: str = ""
    decimation = 1
    episode_length_s = 0.0
    action_space = 0
    observation_space = 0
    ui_window_class_type = None

    def task_settings(self) -> TaskSettings:
        """The settings with any overrides, checked. Isaac Lab sets whatever key it is given, known or not."""
        unknown = vars(self).keys() - vars(NavEnvCfg()).keys() - set(_SETTINGS)
        if unknown:
            raise XNavError(f"env.{min(unknown)}: unknown key")
        values = to_dict({name: getattr(self, name) for name in _SETTINGS})
        values["actions"] = values["actions"] or load_settings(self.task, []).env.actions
        return load_settings(self.task, [], base={"env": values}).env


def env_cfg(task: str) -> NavEnvCfg:
    settings, device = load_settings(task, []).env, _default_device()
    # Left alone, `--viz viser` listens on every address.
    viewer = ViserVisualizerCfg(bind_address="127.0.0.1")
    cfg = NavEnvCfg(
        task=task,
        sim=SimulationCfg(device=device, physics=NavPhysicsCfg(), default_visualizer_cfg=viewer),
        scene=InteractiveSceneCfg(num_envs=_CPU_ENVS if device == "cpu" else _GPU_ENVS, env_spacing=0.0),
    )
    # Isaac Lab's loader takes `actions` for a table of action terms, so it stays None unless it is overridden.
    for name, value in (vars(settings) | {"actions": None}).items():
        setattr(cfg, name, value)
    return cfg


def runner_cfg(task: str) -> RslRlOnPolicyRunnerCfg:
    config = rsl_rl_config(load_settings(task, []).agent)
    algorithm = _PPO_DEFAULTS | config["algorithm"]
    parts = {name: _model_cfg(config[name]) for name in ("actor", "critic")}
    return RslRlOnPolicyRunnerCfg(
        **config | parts | {"algorithm": RslRlPpoAlgorithmCfg(**algorithm)},
        experiment_name=task,
        device=_default_device(),
    )


def _model_cfg(model: dict[str, Any]) -> RslRlMLPModelCfg:
    cfg = RslRlMLPModelCfg(**model)
    if "distribution_cfg" in model:
        cfg.distribution_cfg = RslRlMLPModelCfg.GaussianDistributionCfg(**model["distribution_cfg"])
    return cfg


def _default_device() -> str:
    return "cuda:0" if torch.cuda.is_available() else "cpu"
