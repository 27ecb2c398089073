"""A URDF's robot in the generators' terms: how it compares with their ranges, and a class of bodies like it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from xnav.errors import XNavError
from xnav.robots import quadruped, wheeled
from xnav.robots.classes import RobotClass
from xnav.robots.urdf.description import Description
from xnav.robots.urdf.shapes import bounds
from xnav.robots.urdf.tree import Piece

_SPREAD = 0.15
_SHARES = ("centre_x", "centre_z", "axle_x")
"""These may be zero or negative, so they vary by a fixed amount."""
_SHARE_SPREAD = 0.05
# More torque or a freer knee than any training body had does no harm.
_HARMLESS = {"motor_torque": 1, "hip_torque": 1, "acceleration": 1, "knee_stop": -1}


@dataclass(frozen=True)
class Comparison:
    name: str
    value: float
    low: float
    high: float

    @property
    def excess(self) -> float:
        """How far outside the range it lies, as a share of the range's size."""
        below, above, harmless = self.low - self.value, self.value - self.high, _HARMLESS.get(self.name, 0)
        outside = max(below * (harmless >= 0), above * (harmless <= 0), 0)
        return round(outside / max(self.high - self.low, 0.2 * abs(self.high), 1e-3), 3)


def kind_of(description: Description) -> str:
    return "quadruped" if description.robot.legs else "wheeled"


def parameters(description: Description) -> dict[str, float]:
    """Those of the generator's parameters that a URDF tells."""
    trunk, robot, base = description.trunk, description.robot, description.wheel_base
    low, high = bounds([collider for collider in trunk.colliders if not collider.caster] or trunk.colliders)
    height, outline = float(high[2] - low[2]), robot.footprint
    if base is None:
        return {name: float(value) for name, value in _legs(description, height).items()}
    return {
        "base_length": float(outline.length),
        "base_width": float(outline.width - wheeled.TREAD_SHARE * 2 * base.wheels.radius),
        "base_height": height,
        "base_mass": description.mass / (1 + 2 * wheeled.WHEEL_MASS_SHARE),
        "wheel_radius": float(base.wheels.radius / height),
        "axle_x": float((outline.rear - outline.front) / 2 / outline.length),
        "acceleration": base.acceleration,
    }


def _legs(description: Description, height: float) -> dict[str, float]:
    robot, trunk, legs = description.robot, description.trunk, description.robot.legs
    assert legs
    hips, thighs, calves = ([description.tree[servo.piece] for servo in description.servos[i::3]] for i in range(3))
    centre = trunk.mass.centre - robot.base.xyz
    radius = min(max(robot.footprint.half_width - legs.hip_y - legs.offset, 0.005), max(legs.offset, 0.005))
    straightest = (
        min(knee * m.sign * (limit - m.zero) for limit in (m.lower, m.upper))
        for m, knee in zip(robot.motors[2::3], legs.knee, strict=True)
    )

    def kg(pieces: list[Piece]) -> float:
        return float(np.mean([piece.mass.kg for piece in pieces]))

    def down_thigh(point: np.ndarray) -> np.ndarray:
        return np.cross(thighs[0].joint.axis, point - thighs[0].joint.point)

    knees = min(motor.effort for motor in robot.motors[2::3])
    return {
        "base_length": 2 * legs.hip_x,
        "base_width": 2 * legs.hip_y,
        "base_height": height,
        "base_mass": trunk.mass.kg,
        "thigh_radius": radius,
        "thigh_length": legs.thigh,
        "thigh_mass": kg(thighs),
        "calf_radius": max(legs.foot_radius - quadruped.FOOT_BULGE_M, 0.003),
        "calf_length": legs.calf,
        "calf_mass": kg(calves),
        "knee_layout": legs.rear_knee > 0,
        "hip_offset": max(legs.offset - radius, 0),
        "hip_mass": kg(hips),
        "centre_x": centre[0] / (2 * legs.hip_x),
        "centre_z": centre[2] / height,
        "thigh_centre": max(down_thigh(thighs[0].mass.centre) @ down_thigh(calves[0].joint.point) / legs.thigh**2, 0),
        "motor_p_gain": robot.motors[0].kp / legs.kp,
        "motor_d_gain": robot.motors[0].kd / legs.kd,
        # A generated body's motors are all alike, and its knees bear about twice what its hips do.
        "motor_torque": knees / float(legs.torque_limit),
        "hip_torque": min(m.effort for i, m in enumerate(robot.motors) if i % 3 != 2) / knees,
        "knee_stop": max(*straightest, 0) / abs(legs.stance[2]),
    }


def compare(description: Description, robots: RobotClass) -> list[Comparison]:
    """With the span of the class's usual and wide ranges."""

    def span(name: str) -> tuple[float, float]:
        ends = (*robots.ranges[name], *robots.wide.get(name, ()))
        return min(ends), max(ends)

    return [Comparison(name, value, *span(name)) for name, value in parameters(description).items()]


def nearest(description: Description, classes: Mapping[str, RobotClass]) -> str | None:
    """The class whose ranges fit best, or None where none is of its kind."""
    fits = {
        name: sum(row.excess for row in compare(description, robots))
        for name, robots in classes.items()
        if robots.kind == kind_of(description)
    }
    return min(fits, key=lambda name: fits[name], default=None)


def family(description: Description, like: RobotClass) -> RobotClass:
    """Bodies within 15% of the robot. What its URDF does not tell varies as widely as in the class `like`."""
    if description.robot.legs and description.robot.legs.front_knee > 0:
        raise XNavError("no generated body has front knees that point forward; try 'forward: -x' in an override file")
    ranges = like.ranges | like.wide
    for name, value in parameters(description).items():
        spread = _SHARE_SPREAD if name in _SHARES else 0 if name == "knee_layout" else _SPREAD * value
        ranges[name] = (round(value - spread, 5), round(value + spread, 5))
    return RobotClass(like.kind, ranges, wide=ranges)
