"""`NavTask` as a `DirectRLEnv`, for Gymnasium and Isaac Lab's own commands."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from isaaclab.envs import DirectRLEnv

from xnav.sim.isaac.config import fit_simulation, scene_cfg
from xnav.sim.isaac.launch import prepare_device
from xnav.sim.isaac.physics import IsaacPhysics
from xnav.tasks.task import NavTask

if TYPE_CHECKING:
    from xnav.tasks.isaac_cfg import NavEnvCfg

# Reading the log waits for the GPU, so it is done about once a rollout.
_STEPS_PER_LOG = 24


class NavEnv(DirectRLEnv):
    def __init__(self, cfg: "NavEnvCfg | None" = None, render_mode: str | None = None, **kwargs: Any) -> None:
        """Without `cfg`, takes the defaults of the task that `gym.make` was asked for."""
        from isaaclab_tasks.utils import resolve_presets

        # The caller's copy stays as it was given, for Isaac Lab to write to the run's folder.
        built = resolve_presets(copy.deepcopy(cfg) if cfg else kwargs["env_cfg_entry_point"]())
        settings = built.task_settings()
        prepare_device(built.sim.device)
        self.task = task = NavTask.for_training(settings, built.scene.num_envs, built.seed or 0, built.sim.device)
        built.decimation = fit_simulation(built.sim, task.scene)
        built.scene = scene_cfg(task.scene, built.sim.physics)
        built.episode_length_s = settings.curriculum.episode_s
        built.action_space = task.num_actions
        built.observation_space, built.state_space = (task.observation_sizes[name] for name in ("policy", "critic"))
        super().__init__(built, render_mode, **kwargs)
        self._physics.start()
        task.attach(self._physics)

    def _setup_scene(self) -> None:
        self._physics = IsaacPhysics(self.task.scene, self.scene)

    def _pre_physics_step(self, actions: torch.Tensor) -> None:
        self.task.act(actions)

    def _apply_action(self) -> None:
        """The servos hold their targets for the whole control step."""

    def _get_dones(self) -> tuple[torch.Tensor, torch.Tensor]:
        self._transition = self.task.settle()
        self.extras.pop("log", None)
        if self.common_step_counter % _STEPS_PER_LOG == 0:
            self.extras["log"] = self.task.drain_log()
        return self._transition.terminated, self._transition.truncated

    def _get_rewards(self) -> torch.Tensor:
        return self._transition.reward

    def _get_observations(self) -> dict[str, torch.Tensor]:
        return self.task.observe()

    def _reset_envs_from_buffer(self) -> None:
        """The task has already reset the robots whose episodes ended."""
        self.episode_length_buf.masked_fill_(self.reset_buf, 0)

    def _reset_idx(self, env_ids: Sequence[int]) -> None:
        """Isaac Lab calls this only to reset everything."""
        self.task.reset_all()
        self.episode_length_buf.zero_()
