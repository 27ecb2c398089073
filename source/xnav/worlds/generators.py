"""Kinds of layout, from scattered blocks to furnished rooms. Each is drawn for a robot of a given width."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from xnav.worlds.layout import FLOOR_M, box, cylinder

_HALF = FLOOR_M / 2
_WALL_M, _WALL_HEIGHT_M = 0.1, 1.5
_LEG_M = 0.04
Rows = Iterator[list[float]]


def _blocks(rng: np.random.Generator, count: int, lowest: float = 0.5) -> Rows:
    for _ in range(count):
        x, y = rng.uniform(-_HALF + 0.5, _HALF - 0.5, 2)
        (length, width), height = rng.uniform(0.3, 1.0, 2), rng.uniform(lowest, 1.5)
        if rng.random() < 0.5:
            yield box(x, y, length, width, rng.uniform(0, math.pi), height)
        else:
            yield cylinder(x, y, length / 2, height)


def _wall(along_x: bool, at: float, start: float, end: float) -> list[float]:
    middle = (start + end) / 2
    x, y, yaw = (middle, at, 0.0) if along_x else (at, middle, math.pi / 2)
    return box(x, y, end - start, _WALL_M, yaw, _WALL_HEIGHT_M)


def _enclosure(half_x: float, half_y: float) -> Rows:
    for side in (-1, 1):
        yield _wall(True, side * half_y, -half_x, half_x)
        yield _wall(False, side * half_x, -half_y, half_y)


def _partition(rng: np.random.Generator, along_x: bool, at: float, junctions: list[float], width: float) -> Rows:
    """A wall with a doorway between each two junctions that have room for one."""
    start = junctions[0]
    for low, high in itertools.pairwise(junctions):
        door = width + rng.uniform(0.5, 0.9)
        if high - low > door + 0.6:
            opening = rng.uniform(low + 0.3, high - 0.3 - door)
            yield _wall(along_x, at, start, opening)
            start = opening + door
    yield _wall(along_x, at, start, junctions[-1])


def _cuts(rng: np.random.Generator) -> list[float]:
    inner = np.linspace(-_HALF, _HALF, rng.integers(3, 5))[1:-1]
    return [-_HALF, *(inner + rng.uniform(-0.6, 0.6, len(inner))), _HALF]


def _furniture_legs(rng: np.random.Generator, length: float, width: float, height: float) -> Rows:
    (x, y), yaw = rng.uniform(-_HALF + 1, _HALF - 1, 2), rng.uniform(0, math.pi)
    for u, v in itertools.product((-length / 2, length / 2), (-width / 2, width / 2)):
        cos, sin = math.cos(yaw), math.sin(yaw)
        yield cylinder(x + cos * u - sin * v, y + sin * u + cos * v, _LEG_M / 2, height)


def _indoor(rng: np.random.Generator, width: float) -> Rows:
    yield from _enclosure(_HALF, _HALF)
    columns = _cuts(rng)
    rows = [_cuts(rng) for _ in columns[1:]]
    for (left, right), cuts in zip(itertools.pairwise(columns), rows, strict=True):
        for y in cuts[1:-1]:
            yield from _partition(rng, True, y, [left, right], width)
    for x, (west, east) in zip(columns[1:-1], itertools.pairwise(rows), strict=True):
        yield from _partition(rng, False, x, sorted({*west, *east}), width)
    for _ in range(3):
        yield from _furniture_legs(rng, rng.uniform(1.0, 1.6), rng.uniform(0.6, 0.9), 0.72)
    for _ in range(5):
        yield from _furniture_legs(rng, 0.42, 0.42, 0.45)
    for _ in range(8):
        x, y = rng.uniform(-_HALF + 0.5, _HALF - 0.5, 2)
        yield box(x, y, rng.uniform(0.3, 0.8), rng.uniform(0.3, 0.8), rng.uniform(0, math.pi), rng.uniform(0.15, 0.8))


def _thicket(rng: np.random.Generator, width: float) -> Rows:
    """Posts and bars in a pen, so close that the robot only just fits between them."""
    half_x, half_y = 5.0, rng.uniform(2.0, 3.5)
    yield from _enclosure(half_x, half_y)
    for _ in range(min(76, int(rng.uniform(0.5, 1.1) * 4 * half_x * half_y / (width + 0.5) ** 2))):
        x, y, height = rng.uniform(-half_x, half_x), rng.uniform(-half_y, half_y), rng.uniform(0.15, 1.5)
        if rng.random() < 0.55:
            yield cylinder(x, y, rng.uniform(0.02, 0.2), height)
        else:
            yield box(x, y, rng.uniform(0.2, 1.3), rng.uniform(0.05, 0.35), rng.uniform(0, math.pi), height)


@dataclass(frozen=True)
class World:
    obstacles: Callable[[np.random.Generator, float], Rows]
    people: int = 0
    margin: float = 0.2
    """A path to the goal exists for a disc this much wider than the robot on each side."""


WORLDS = {
    "sparse": World(lambda rng, width: _blocks(rng, 8, lowest=0.15)),
    "course": World(lambda rng, width: _blocks(rng, 24)),
    "indoor": World(_indoor, people=2),
    "thicket": World(_thicket, margin=0.1),
}
