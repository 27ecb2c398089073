"""Trains an expert with rsl-rl's PPO."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import yaml
from tensordict import TensorDict

from xnav.errors import XNavError
from xnav.learning import checkpoints
from xnav.learning.expert import KIND, Expert
from xnav.learning.fused_ppo import FusedPPO
from xnav.learning.ranks import Ranks
from xnav.learning.run import Run
from xnav.settings import plain
from xnav.tasks.agent import AgentSettings, rsl_rl_config
from xnav.tasks.mirror import Mirror, tie, tie_layers
from xnav.tasks.missions import Curriculum
from xnav.tasks.settings import Settings
from xnav.tasks.simulation import Step, simulate
from xnav.tasks.task import NavTask


class ExpertTrainer:
    def __init__(self, task: NavTask, agent: AgentSettings, ranks: Ranks | None = None) -> None:
        self._task, self._agent = task, agent
        ranks = ranks or Ranks(str(task.device))
        shared = ranks.count > 1
        config: dict[str, Any] = rsl_rl_config(agent) | {
            "multi_gpu": {"global_rank": ranks.rank, "world_size": ranks.count} if shared else None
        }
        config["algorithm"]["class_name"] = FusedPPO
        if task.num_envs * agent.num_steps_per_env < agent.num_mini_batches:
            raise XNavError("agent.num_mini_batches is more than the samples of one iteration")
        environment: Any = task  # PPO reads only its `num_envs` and `num_actions`.
        with contextlib.redirect_stdout(io.StringIO()):
            ppo = FusedPPO.construct_algorithm(self._observe(), environment, config, str(task.device))
        assert isinstance(ppo, FusedPPO)
        self.ppo = ppo
        if agent.mirror:
            self._tie_left_to_right()
        # Start from the action's own trot, not from noise.
        torch.nn.init.zeros_(self.ppo.actor.mlp[-1].weight)
        torch.nn.init.zeros_(self.ppo.actor.mlp[-1].bias)

    def _tie_left_to_right(self) -> None:
        policy, critic = (list(sizes.items()) for sizes in self._task.signal_sizes.values())
        settings, actor = self._task.settings, self.ppo.actor
        action = Mirror.of_signals([("actions", self._task.num_actions)], settings)
        tie_layers(actor.mlp, Mirror.of_signals(policy, settings), action)
        tie_layers(self.ppo.critic.mlp, Mirror.of_signals(policy + critic, settings), Mirror.of_units(1))
        tie(actor.distribution.std_param, Mirror(action.order, action.signs.abs()))

    def _observe(self) -> TensorDict:
        return TensorDict(self._task.observe(), batch_size=[self._task.num_envs])

    def load(self, checkpoint: dict[str, Any], with_optimizer: bool) -> None:
        parts = {"actor": True, "critic": True, "optimizer": with_optimizer and "optimizer_state_dict" in checkpoint}
        try:
            self.ppo.load(checkpoint, parts, strict=True)
        except (RuntimeError, KeyError) as error:
            raise XNavError("the checkpoint's networks do not match this task's signals and layer sizes") from error
        if isinstance(self._task.missions, Curriculum):
            self._task.missions.scatter()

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
            log = {f"Loss/{name}": value for name, value in ppo.update().items()}
            log |= task.drain_log()
            log |= {"Policy/learning_rate": ppo.learning_rate, "Policy/noise": ppo.noise.mean().item()}
            if isinstance(task.missions, Curriculum):
                log["Curriculum/level"] = task.missions.level.float().mean().item()
            yield log


def train_expert(
    name: str, settings: Settings, num_envs: int, stage: dict[str, Any], earlier: Expert | None, first: int, run: Run
) -> int:
    """Trains the task `name` from iteration `first`. `stage` holds the command and seed. Returns the exit status."""
    history, ranks = earlier.content["history"] if earlier else [], run.ranks
    task = NavTask.for_training(settings.env, num_envs, stage["seed"], ranks.device, ranks.part(len(history)))
    trainer = ExpertTrainer(task, settings.agent, ranks)
    if earlier:
        trainer.load(earlier.content, with_optimizer=first > 0)
    steps_each = ranks.count * num_envs * settings.agent.num_steps_per_env

    def save(iteration: int) -> Path:
        stages = [*history, stage | {"steps": (iteration - first) * steps_each}]
        record = {"task": name, "settings": plain(settings), "iteration": iteration, "history": stages}
        path = run.folder / f"model_{iteration}.pt"
        checkpoints.save(path, KIND, record | trainer.ppo.save())
        (run.folder / "settings.yaml").write_text(yaml.safe_dump(plain(settings), default_flow_style=None))
        return path

    with simulate(task, settings.physics) as step:
        return run.supervise(trainer.iterations(step), range(first, settings.agent.max_iterations), steps_each, save)
