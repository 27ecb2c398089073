"""Trains an expert with rsl-rl's PPO."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from tensordict import TensorDict

from xnav.errors import XNavError
from xnav.tasks.agent import AgentSettings, rsl_rl_config
from xnav.tasks.missions import Curriculum
from xnav.tasks.simulation import Step
from xnav.tasks.task import NavTask


@dataclass
class _Environment:
    """As much of rsl-rl's environment as its PPO reads."""

    task: NavTask
    num_envs: int
    num_actions: int

    @property
    def unwrapped(self) -> "_Environment":
        return self


class ExpertTrainer:
    def __init__(self, task: NavTask, agent: AgentSettings, multi_gpu: dict[str, int] | None = None) -> None:
        self._task, self._agent = task, agent
        config = rsl_rl_config(agent) | {"multi_gpu": multi_gpu}
        config["algorithm"]["use_mixed_precision"] = task.device.type == "cuda"
        if task.num_envs * agent.num_steps_per_env < agent.num_mini_batches:
            raise XNavError("agent.num_mini_batches is more than the samples of one iteration")
        environment: Any = _Environment(task, task.num_envs, task.num_actions)
        with contextlib.redirect_stdout(io.StringIO()):
            self.ppo = PPO.construct_algorithm(self._observe(), environment, config, str(task.device))
        if self.ppo.symmetry:
            # rsl-rl runs the actor a second time only to log a mirror loss, which is a tenth of a CPU's iteration.
            self.ppo.symmetry.compute_loss = lambda *_: torch.zeros(())
        # Start from the action's own trot, not from noise.
        torch.nn.init.zeros_(self.ppo.actor.mlp[-1].weight)
        torch.nn.init.zeros_(self.ppo.actor.mlp[-1].bias)

    def _observe(self) -> TensorDict:
        return TensorDict(self._task.observe(), batch_size=[self._task.num_envs])

    def load(self, checkpoint: dict[str, Any], with_optimizer: bool) -> None:
        parts = {"actor": True, "critic": True, "optimizer": with_optimizer and "optimizer_state_dict" in checkpoint}
        try:
            self.ppo.load(checkpoint, parts, strict=True)
        except (RuntimeError, KeyError) as error:
            raise XNavError("the checkpoint's networks do not match this task's signals and layer sizes") from error
        if isinstance(self._task.missions, Curriculum):
            self._task.missions.level.random_(len(self._task.settings.curriculum.levels))

    def iterations(self, step: Step) -> Iterator[dict[str, float]]:
        """Learns for as long as it is iterated, and yields each iteration's figures."""
        ppo, task = self.ppo, self._task
        if ppo.is_multi_gpu:
            ppo.broadcast_parameters()
        ppo.train_mode()
        observations = self._observe()
        while True:
            with torch.no_grad():
                for _ in range(self._agent.num_steps_per_env):
                    transition = step(ppo.act(observations))
                    observations = self._observe()
                    ended, extras = transition.terminated | transition.truncated, {"time_outs": transition.truncated}
                    ppo.process_env_step(observations, transition.reward, ended, extras)
                ppo.compute_returns(observations)
            log = {f"Loss/{name}": value for name, value in ppo.update().items() if name != "symmetry"}
            log |= task.drain_log()
            log |= {"Policy/learning_rate": ppo.learning_rate, "Policy/noise": ppo.actor.output_std.mean().item()}
            if isinstance(task.missions, Curriculum):
                log["Curriculum/level"] = task.missions.level.float().mean().item()
            yield log
