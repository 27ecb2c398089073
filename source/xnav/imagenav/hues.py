"""Colours, whatever the light. A room's paint tells it from the next, even where no two views share a surface."""

import torch
from torch import Tensor

_STEPS = 32
HUES = _STEPS**2
_GREY = (_STEPS - 1) / 2
_FADING = 0.997


def hue_of(pixels: Tensor) -> Tensor:
    """Which of `HUES` each pixel `[..., 3]` has: red and blue against green."""
    red, green, blue = (pixels + 4).log().unbind(-1)
    first, second = ((_GREY * (1 + torch.tanh(1.5 * (x - green)))).round() for x in (red, blue))
    return first * _STEPS + second


def familiarity(counts: Tensor, hues: Tensor, log_depth: Tensor) -> tuple[Tensor, Tensor]:
    """How much of each of `hues` `[B, n]` has been seen from near by, and the next `counts` `[B, HUES]`.

    A doorway to a room that the robot has not been in shows new colours.
    """
    counts = (_FADING * counts).scatter_add(1, hues.long(), torch.sigmoid(-3 * log_depth))
    return counts.gather(1, hues.long()).log1p() / 2 - 1.5, counts


def kinship(hues: Tensor, others: Tensor) -> Tensor:
    """From 0 to 1: whether each of `hues` `[B, n]` is among `others` `[B, m]`. Greys, being everywhere, count less."""
    a, b = (torch.stack([x // _STEPS, x % _STEPS], 2) - _GREY for x in (hues, others))
    vivid = a.square().sum(2)
    nearest = vivid + (b.square().sum(2)[:, None] - 2 * a @ b.transpose(1, 2)).amin(2)
    return (-nearest / 3).exp() * vivid / (vivid + 6)
