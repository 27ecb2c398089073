"""Left-right symmetry, built into a network's weights: each sample teaches its mirror image too, at no cost."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch

from xnav.tasks.settings import TaskSettings

_SIGNS = {
    "attitude": (1, -1, -1, 1, -1),
    "velocity": (1, -1, 1),
    "odometry": (1, -1),
    "clock": (-1, -1, 1),
    "rhythm": (-1, 1, 1, -1, 1),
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


@dataclass(frozen=True)
class Mirror:
    """A reflection of vectors: where each number comes from, and its sign."""

    order: torch.Tensor
    signs: torch.Tensor

    @classmethod
    def of_signals(cls, sizes: list[tuple[str, int]], settings: TaskSettings) -> "Mirror":
        """For vectors made of the named signals, of the given sizes, in that order."""
        orders, signs = zip(*(_reflection(name, size, settings) for name, size in sizes), strict=True)
        starts = np.cumsum([0, *(size for _, size in sizes)])
        order = np.concatenate([order + start for order, start in zip(orders, starts, strict=False)])
        return cls(torch.tensor(order), torch.tensor(np.concatenate(signs), dtype=torch.float32))

    @classmethod
    def of_units(cls, count: int) -> "Mirror":
        """For a hidden layer, in which each unit has a twin that sees the mirror image."""
        return cls(torch.arange(count).flip(0), torch.ones(count))

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return values[..., self.order] * self.signs


def tie(parameter: torch.Tensor, *axes: Mirror) -> None:
    """Keeps a parameter equal to its reflection along every axis, by making its gradients so too."""
    index = torch.meshgrid(*(axis.order.to(parameter.device) for axis in axes), indexing="ij")
    signs = math.prod(torch.meshgrid(*(axis.signs.to(parameter.device) for axis in axes), indexing="ij"))

    def symmetric(values: torch.Tensor) -> torch.Tensor:
        return (values + values[index] * signs) / 2

    parameter.data = symmetric(parameter.data)
    parameter.register_hook(symmetric)


def tie_layers(network: torch.nn.Module, inputs: Mirror, outputs: Mirror) -> None:
    """Makes an MLP give the mirrored output for the mirrored input, however it is trained."""
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    mirrors = [inputs, *(Mirror.of_units(layer.out_features) for layer in layers[:-1]), outputs]
    for layer, (before, after) in zip(layers, itertools.pairwise(mirrors), strict=True):
        layer.weight.data *= math.sqrt(2)  # Averaging twins would otherwise halve the variance.
        tie(layer.weight, after, before)
        tie(layer.bias, after)
