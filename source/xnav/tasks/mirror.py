"""Swaps left and right in observations and actions, so that PPO learns twice from each sample."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from xnav.tasks.settings import TaskSettings

_SIGNS = {
    "attitude": (1, -1, -1, 1, -1),
    "velocity": (1, -1, 1),
    "odometry": (1, -1),
    "clock": (-1, -1, 1),
    "goal": (1, -1),
    "far_goal": (1, -1),
    "route": (1, -1, 1, -1, 1),
}
_OTHER_LEG = [1, 0, 3, 2]


def _reflection(name: str, size: int, settings: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    """Where each number of the mirrored signal comes from, and its sign."""
    order, signs = np.arange(size), _SIGNS.get(name, (1,))
    if name in ("actions", "legs") and settings.robot.kind == "quadruped":
        order = order.reshape(-1, 4, 3)[:, _OTHER_LEG]
        signs = (1, -1, 1) if settings.actions == "feet" else (-1, 1, 1)
    elif name == "actions":
        signs = (1, -1)
    elif name == "contacts":
        order = order[_OTHER_LEG]
    elif name in ("proximity", "scan"):
        order = order[::-1]
    elif name == "heights":
        order = order.reshape(settings.observations.height_points, -1)[:, ::-1]
    return order.ravel(), np.resize(signs, size)


class Mirror:
    """Reflects vectors made of the named signals, of the given sizes, in that order."""

    def __init__(self, sizes: dict[str, int], settings: TaskSettings, device: torch.device) -> None:
        orders, signs = zip(*(_reflection(name, size, settings) for name, size in sizes.items()), strict=True)
        starts = np.cumsum([0, *sizes.values()])
        self._order = torch.tensor(np.concatenate([o + s for o, s in zip(orders, starts, strict=False)]), device=device)
        self._signs = torch.tensor(np.concatenate(signs), dtype=torch.float32, device=device)

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return values.gather(1, self._order.expand_as(values)) * self._signs


def augment(env: Any, obs: TensorDict | None, actions: torch.Tensor | None) -> tuple[Any, Any]:
    """rsl-rl's hook: the batch, followed by its mirror image."""
    mirrors = env.unwrapped.task.mirrors
    if obs is not None:
        doubled = {group: torch.cat([values, mirrors[group](values)]) for group, values in obs.items()}
        obs = TensorDict(doubled, batch_size=[2 * obs.batch_size[0]])
    return obs, None if actions is None else torch.cat([actions, mirrors["action"](actions)])
