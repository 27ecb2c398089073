"""Uneven ground: bumps of +-4 cm on slopes of up to 10 degrees."""

import math
from dataclasses import dataclass

import numpy as np

from xnav.worlds.layout import FLOOR_M

BUMP_M = 0.04
SLOPE_RAD = math.radians(10)
CELL_M = 0.2
ROUGH_SIDE_M = 24.0
FLAT_SIDE_M = 16.0
ROUGH_SLACK_M = (ROUGH_SIDE_M - FLOOR_M) / 2 - 2
"""How far a floor may lie from the middle of the rough square."""


@dataclass(frozen=True)
class Ground:
    """Heights on a square grid: `heights[i, j]` stands at x = `corner[0] + i CELL_M`, y = `corner[1] + j CELL_M`.

    The square of side `FLAT_SIDE_M` round the origin is level at height zero. Beside it, towards +x, lies the rough
    square of side `ROUGH_SIDE_M`.
    """

    heights: np.ndarray
    corner: tuple[float, float] = (-FLAT_SIDE_M / 2, -ROUGH_SIDE_M / 2)
    rough_centre: tuple[float, float] = ((FLAT_SIDE_M + ROUGH_SIDE_M) / 2, 0.0)


def draw_ground(rng: np.random.Generator) -> Ground:
    count = round(ROUGH_SIDE_M / CELL_M) + 1
    x, y = np.meshgrid(*[np.arange(count) * CELL_M] * 2, indexing="ij")
    hills = np.zeros_like(x)
    for _ in range(3):
        heading, wavelength = rng.uniform(0, math.tau), rng.uniform(6, 12)
        along = x * math.cos(heading) + y * math.sin(heading)
        hills += wavelength * np.sin(math.tau * (along / wavelength + rng.random()))
    hills *= math.tan(SLOPE_RAD) / np.hypot(*np.gradient(hills, CELL_M)).max()
    rough = hills + rng.uniform(-BUMP_M, BUMP_M, hills.shape)
    return Ground(np.concatenate([np.zeros((round(FLAT_SIDE_M / CELL_M), count)), rough]).astype(np.float32))


def surface(ground: Ground, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ground's point `[..., 3]` under `xy`, or at its nearest edge, and its rise over a cell in x and in y."""
    cell = np.nan_to_num((xy - ground.corner) / CELL_M).clip(0, np.array(ground.heights.shape) - 1.001)
    (i, j), (u, v), h = np.moveaxis(cell.astype(int), -1, 0), np.moveaxis(cell % 1, -1, 0), ground.heights
    corner, along_x, along_y = h[i, j], h[i + 1, j] - h[i, j], h[i, j + 1] - h[i, j]
    twist = h[i + 1, j + 1] - corner - along_x - along_y
    rise_x, rise_y = along_x + v * twist, along_y + u * twist
    point = np.concatenate([cell * CELL_M + ground.corner, (corner + u * along_x + v * rise_y)[..., None]], -1)
    return point, rise_x, rise_y


def on_ground(xy: np.ndarray, ground: Ground | None) -> np.ndarray:
    """Points `[..., 2]` as `[..., 3]`, at the height of the ground under them."""
    xy = np.asarray(xy, dtype=float)[..., :2]
    z = np.zeros_like(xy[..., :1]) if ground is None else surface(ground, xy)[0][..., 2:]
    return np.concatenate([xy, z], -1)
