"""PPO's settings."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt


@dataclass
class AgentSettings:
    max_iterations: PositiveInt = 1000
    num_steps_per_env: PositiveInt = 32
    hidden_dims: list[PositiveInt] = field(default_factory=lambda: [192, 128, 64])
    critic_hidden_dims: list[PositiveInt] = field(default_factory=lambda: [128, 64, 64])
    activation: Literal["swish", "elu", "relu", "tanh"] = "swish"
    init_std: PositiveFloat = 0.5
    min_std: PositiveFloat = 0.22
    num_learning_epochs: PositiveInt = 3
    num_mini_batches: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-3
    desired_kl: PositiveFloat = 0.015
    entropy_coef: NonNegativeFloat = 0.002
    gamma: PositiveFloat = 0.985
    lam: PositiveFloat = 0.92
    clip_param: PositiveFloat = 0.2
    mirror: bool = True
    """Whether `xnav train` makes the networks treat left and right alike."""


def rsl_rl_config(agent: AgentSettings) -> dict[str, Any]:
    """The dictionary that rsl-rl's runner and PPO take. Signals come scaled, so no normalizer is learned."""
    shared = ("num_learning_epochs", "num_mini_batches", "learning_rate", "desired_kl", "entropy_coef", "gamma", "lam")
    distribution = {"class_name": "GaussianDistribution", "init_std": agent.init_std, "std_range": (agent.min_std, 1.5)}
    model = {"class_name": "MLPModel", "activation": agent.activation}
    return {
        "num_steps_per_env": agent.num_steps_per_env,
        "max_iterations": agent.max_iterations,
        "save_interval": 50,
        "obs_groups": {"actor": ["policy"], "critic": ["policy", "critic"]},
        "actor": {**model, "hidden_dims": list(agent.hidden_dims), "distribution_cfg": distribution},
        "critic": {**model, "hidden_dims": list(agent.critic_hidden_dims)},
        "algorithm": {
            "class_name": "PPO",
            **{name: getattr(agent, name) for name in shared},
            "clip_param": agent.clip_param,
            "use_clipped_value_loss": False,
        },
    }
