"""The one description of a generated body that feeds the URDF writer and every simulator.

No joint frame is rotated: at zero, each link's frame is parallel to the base frame. Units are SI.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

from xnav.contract.embodiment import Footprint, Legs, Wheels

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Shape:
    kind: Literal["box", "cylinder", "sphere"]
    size: tuple[float, ...]
    """A box's three full edges, a cylinder's radius and full length along z, or a sphere's radius."""
    position: Vector = ZERO
    roll: float = 0.0
    """The turn about x that lays a wheel on its side."""
    friction: tuple[float, float] | None = None
    """Static and dynamic, against the ground. None for a shape that carries no weight and needs no contacts."""

    def inertia(self, mass: float) -> Vector:
        """The principal moments of the uniform solid, about the link's axes."""
        if self.kind == "box":
            x, y, z = (edge**2 * mass / 12 for edge in self.size)
            return (y + z, x + z, x + y)
        square = mass * self.size[0] ** 2
        if self.kind == "sphere":
            return (0.4 * square,) * 3
        across = square / 4 + mass * self.size[1] ** 2 / 12
        return (across, square / 2, across) if self.roll else (across, across, square / 2)


@dataclass(frozen=True)
class Joint:
    """A hinge with a servo: torque = kp (target - angle) - kd speed, or kd (target - speed) where kp is zero."""

    name: str
    parent: str
    origin: Vector
    axis: Vector
    kp: float
    kd: float
    effort: float
    velocity: float
    armature: float
    limits: tuple[float, float] = (-math.inf, math.inf)


@dataclass(frozen=True)
class Link:
    name: str
    mass: float
    centre: Vector
    inertia: Vector
    """Principal moments about `centre`, along the link's axes."""
    shapes: tuple[Shape, ...]
    joint: Joint | None = None


@dataclass(frozen=True)
class Body:
    """A robot. Bodies of one kind share their links' names, order and shape kinds."""

    links: tuple[Link, ...]
    """The base first, then one link for each joint, parents before children. The base's first shape is the trunk."""
    drive: Legs | Wheels
    footprint: Footprint
    parameters: dict[str, float]
    """The values that were drawn to make it."""

    @property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(link.joint for link in self.links if link.joint)

    @property
    def trunk(self) -> Shape:
        return self.links[0].shapes[0]

    @property
    def nose(self) -> float:
        """How far ahead of the base frame the middle of the trunk's front is."""
        return self.trunk.position[0] + self.trunk.size[0] / 2

    @property
    def height(self) -> float:
        """Of the base frame above the ground, in the stance."""
        return float(self.drive.height if isinstance(self.drive, Legs) else self.drive.radius)

    @property
    def stance(self) -> tuple[float, ...]:
        return tuple(self.drive.stance.tolist()) if isinstance(self.drive, Legs) else (0.0,) * len(self.joints)

    def in_use(self, friction: tuple[float, float], payload: float) -> "Body":
        """This body on ground of the given grip, with `payload` kg spread through its trunk. Casters stay slippery."""
        base, *limbs = self.links
        grown = 1 + payload / base.mass
        x, y, z = (moment * grown for moment in base.inertia)
        gripping = (
            replace(link, shapes=tuple(replace(s, friction=friction) if s.friction else s for s in link.shapes))
            if any(shape.friction for shape in link.shapes)
            else link
            for link in limbs
        )
        return replace(self, links=(replace(base, mass=base.mass + payload, inertia=(x, y, z)), *gripping))
