"""Camera robots: upright cylinders that step and turn by fixed amounts."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from xnav.errors import XNavError
from xnav.paths import CONFIGS
from xnav.settings import Range, read_yaml, structure

HEIGHT, RADIUS, STEP, TURN, TILT, FOV = range(6)
"""The columns of a body's row, in metres and radians."""
CAMERA = [HEIGHT, TILT, FOV]
SHOWN_UNITS = np.array([1, 1, 1, *[math.degrees(1)] * 3])
"""Turns a row into the metres and degrees that people read and write."""
_LIMITS = {
    "height": (0.15, 2.0),
    "radius": (0.05, 1.0),
    "step": (0.02, 1.0),
    "turn": (2.0, 120.0),
    "tilt": (-60.0, 60.0),
    "fov": (10.0, 160.0),
}
Spread = float | list[Range]


@dataclass(frozen=True)
class Bodies:
    height: Spread
    radius: Spread
    step: Spread
    turn: Spread
    tilt: Spread
    fov: Spread

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            ranges = self.ranges(name)
            if not ranges.size or ranges.min() < low or ranges.max() > high:
                raise XNavError(f"{name} must be from {low:g} to {high:g}, in metres or degrees")

    def ranges(self, name: str) -> np.ndarray:
        """`[n, 2]`."""
        value = getattr(self, name)
        return np.array(value if isinstance(value, list) else [[value, value]], dtype=float)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """`[count, 6]`. The first rows are the same whatever the count."""
        rows = rng.random((count, len(PARAMETERS)))
        for column, name in zip(rows.T, PARAMETERS, strict=True):
            low, high = self.ranges(name).T
            ends = np.cumsum(high - low + 1e-9)
            part = np.searchsorted(ends, column * ends[-1])
            column[:] = (high[part] - (ends[part] - column * ends[-1])).clip(min=low[part])
        return rows / SHOWN_UNITS


PARAMETERS = [field.name for field in fields(Bodies)]


def load_bodies(name: str) -> Bodies:
    """By a name in the shipped table, or from a YAML file with the six parameters."""
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        return structure(Bodies, read_yaml(Path(name)), name)
    table = read_yaml(CONFIGS / "imagenav" / "bodies.yaml")
    if name not in table:
        raise XNavError(f"unknown camera robot '{name}'; choose from {', '.join(table)}, or give a YAML file")
    return structure(Bodies, table[name], name)
