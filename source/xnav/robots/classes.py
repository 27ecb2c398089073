"""Robot classes: YAML files of parameter ranges, and the bodies drawn from them."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from xnav.errors import XNavError
from xnav.paths import CONFIGS
from xnav.robots import quadruped, wheeled
from xnav.robots.model import Body
from xnav.seeds import Draw, Stream, generator
from xnav.settings import Range, read_yaml, structure

KINDS = {"quadruped": quadruped, "wheeled": wheeled}

_MAY_BE_NEGATIVE = ("centre_x", "centre_z", "axle_x")
_MAY_BE_ZERO = ("knee_layout", "hip_offset", "motor_inertia", "knee_stop", "thigh_centre")


@dataclass(frozen=True)
class RobotClass:
    kind: str
    ranges: dict[str, Range]
    """Every parameter's range. Each is drawn uniformly and independently."""
    wide: dict[str, Range] = field(default_factory=dict)
    """Ranges that replace those for a share of the training bodies, to cover real robots."""
    format_version: Literal[1] = 1

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise XNavError(f"kind is '{self.kind}'; choose from {', '.join(KINDS)}")
        names = KINDS[self.kind].PARAMETERS
        for name in names:
            if name not in self.ranges:
                raise XNavError(f"ranges.{name} is missing")
        for name, (low, _) in (*self.ranges.items(), *self.wide.items()):
            if name not in names:
                raise XNavError(f"a {self.kind} robot has no parameter '{name}'")
            floor = -math.inf if name in _MAY_BE_NEGATIVE else 0 if name in _MAY_BE_ZERO else 1e-6
            if low < floor:
                raise XNavError(f"{name} cannot be as low as {low}")

    def draw(self, rng: np.random.Generator, wide_share: float = 0.0) -> Body:
        ranges = self.ranges | self.wide if rng.random() < wide_share else self.ranges
        builder = KINDS[self.kind]
        body: Body = builder.build({name: rng.uniform(*ranges[name]) for name in builder.PARAMETERS})
        return body

    def bodies(self, count: int, stream: Stream, seed: int, wide_share: float = 0.0, part: int = 0) -> list[Body]:
        """The first `count` bodies of a seed. Each `part` (a rank, or a resumed run) has its own."""
        rng = generator(stream, seed, Draw.BODIES, part)
        return [self.draw(rng, wide_share) for _ in range(count)]


def class_names() -> list[str]:
    return sorted(path.stem for path in (CONFIGS / "robots").glob("*.yaml"))


def class_file(name: str) -> Path:
    """The file of a shipped class, or the user's own."""
    if name in class_names():
        return CONFIGS / "robots" / f"{name}.yaml"
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        return Path(name)
    raise XNavError(f"unknown robot class '{name}'; choose from {', '.join(class_names())}, or give a YAML file")


def load_class(name: str) -> RobotClass:
    path = class_file(name)
    return structure(RobotClass, read_yaml(path), source=str(path))
