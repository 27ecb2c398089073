"""A trained expert: its checkpoint, and its network as a function of observations."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from rsl_rl.modules import MLP

from xnav.errors import XNavError
from xnav.learning import checkpoints
from xnav.paths import ASSETS
from xnav.robots.classes import class_names
from xnav.settings import structure
from xnav.tasks.settings import Settings

KIND = "xnav-expert"


def shipped_expert(robot: str) -> Path:
    if robot not in class_names():
        raise XNavError(f"no expert ships for '{robot}'; choose from {', '.join(class_names())}, or give a checkpoint")
    return ASSETS / "experts" / f"{robot}.pt"


@dataclass(frozen=True)
class Expert:
    path: Path
    content: dict[str, Any]
    settings: Settings

    @classmethod
    def load(cls, path: Path) -> "Expert":
        content = checkpoints.load(path, KIND)
        for key in ("task", "settings", "iteration", "history", "actor_state_dict"):
            if key not in content:
                raise XNavError(f"{path} is damaged: it has no '{key}'")
        return cls(path, content, structure(Settings, content["settings"], source=str(path)))

    def require_kind(self, kind: str) -> None:
        if self.settings.env.robot.kind != kind:
            raise XNavError(f"{self.path} drives {self.settings.env.robot.kind} robots, not {kind} ones")

    def require_interface(self, settings: Settings) -> None:
        """Refuses settings under which the weights would mean something else."""
        for key in (
            "env.actions",
            "env.observations",
            "agent.hidden_dims",
            "agent.critic_hidden_dims",
            "agent.activation",
        ):
            if (own := attrgetter(key)(self.settings)) != attrgetter(key)(settings):
                raise XNavError(f"{self.path} was trained with another {key}: {own}")

    def actor(self, device: torch.device | str = "cpu") -> torch.nn.Module:
        """From the `policy` observations to the mean action."""
        state = self.content["actor_state_dict"]
        weights = {key.removeprefix("mlp."): value for key, value in state.items() if key.startswith("mlp.")}
        layers = [value for key, value in weights.items() if key.endswith("weight")]
        network = MLP(
            layers[0].shape[1],
            layers[-1].shape[0],
            [len(layer) for layer in layers[:-1]],
            self.settings.agent.activation,
        )
        network.load_state_dict(weights)
        return network.requires_grad_(False).to(device)
