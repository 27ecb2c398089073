"""What a policy may know of its body: only what a URDF tells. Lengths are in metres.

Every field is an array with the same leading axes, so one instance describes one robot or a whole batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from xnav.contract.arrays import Array, at_least, at_most, column, constant, namespace, stack, unstack, within

LEGS = ("FL", "FR", "RL", "RR")
JOINTS = tuple(f"{leg}_{part}_joint" for leg in LEGS for part in ("hip", "thigh", "calf"))
"""The order of every 12-number joint array. Hips turn about +x, thighs and calves about +y; at zero a leg hangs
straight down."""

_STANCE_BEND_RAD = 1.4
_MAX_THIGH_TILT_RAD = 1.0
_MAX_CALF_TILT_RAD = 0.8
_MAX_SPREAD_M = 0.07
_GRAVITY = 9.81

# Gains that trot a 15 kg robot standing 0.33 m tall. Gravity's torque on a leg grows with mass times height.
_REFERENCE_LOAD_KG_M = 15 * 0.33
_REFERENCE_KP, _REFERENCE_KD, _REFERENCE_TORQUE_NM = 35.0, 0.9, 35.0


@dataclass(frozen=True)
class Footprint:
    """The rectangle round the stance, as distances from the base frame's origin."""

    front: Array
    rear: Array
    half_width: Array

    @property
    def length(self) -> Array:
        return self.front + self.rear

    @property
    def width(self) -> Array:
        return 2 * self.half_width

    @property
    def half_diagonal(self) -> Array:
        return (self.length**2 + self.width**2) ** 0.5 / 2

    @property
    def berth(self) -> Array:
        """The half width that a route allows for. A long robot needs more, because its ends swing out in a turn."""
        return self.half_width + 0.1 * (self.length - self.width).clip(min=0)

    def distance(self, x: Array, y: Array) -> Array:
        """From the rectangle to points `[..., n]` of the level frame, negative inside it."""
        xp = namespace(x)
        ahead = xp.maximum(x - column(self.front), -x - column(self.rear))
        aside = abs(y) - column(self.half_width)
        return xp.sqrt(at_least(ahead, 0) ** 2 + at_least(aside, 0) ** 2) + at_most(xp.maximum(ahead, aside), 0)

    def depth(self, x: Array, y: Array) -> Array:
        """How far points `[..., n]` are inside the rectangle, or some negative number. It costs half of `distance`."""
        xp = namespace(x)
        along = xp.minimum(column(self.front) - x, column(self.rear) + x)
        return xp.minimum(along, column(self.half_width) - abs(y))


class Leg(NamedTuple):
    """What a formula knows of a leg, under the names of `Legs`."""

    thigh: Array
    calf: Array
    outward: Array
    knee: Array
    depth: Array
    lift: Array
    spread: Array
    roll_sag: Array
    knee_sag: Array


@dataclass(frozen=True)
class Legs:
    """Four like legs. The base frame's origin is the middle of the four hips."""

    hip_x: Array
    """Half the distance between the front and rear thigh joints."""
    hip_y: Array
    """Half the distance between the left and right roll axes."""
    offset: Array
    """From a roll axis outward to the plane of its foot."""
    thigh: Array
    calf: Array
    """From the knee to the centre of the foot."""
    foot_radius: Array
    front_knee: Array
    """The sign of the knee's angle: -1 where it points backward like an elbow, +1 where it points forward."""
    rear_knee: Array
    mass: Array
    """Of the whole robot, in kg."""

    @cached_property
    def side(self) -> Array:
        """`[4]`: +1 for left legs."""
        return constant([1, -1, 1, -1], self.thigh)

    @cached_property
    def outward(self) -> Array:
        """`[..., 4]`: from each roll axis leftward to the plane of its foot."""
        return self.side * self.offset[..., None]

    @cached_property
    def knee(self) -> Array:
        """`[..., 4]`: each knee's sign."""
        return namespace(self.thigh).stack([self.front_knee, self.front_knee, self.rear_knee, self.rear_knee], -1)

    @cached_property
    def knee_lever(self) -> Array:
        """How far a knee stands from the line between its hip and foot. Unequal links bend less, to keep it high."""
        xp, thigh, calf = namespace(self.thigh), self.thigh, self.calf
        reach = xp.sqrt(thigh**2 + calf**2 + 2 * thigh * calf * float(np.cos(_STANCE_BEND_RAD)))
        bent = thigh * calf * float(np.sin(_STANCE_BEND_RAD)) / reach
        upright = xp.minimum(thigh * float(np.sin(_MAX_THIGH_TILT_RAD)), calf * float(np.sin(_MAX_CALF_TILT_RAD)))
        return xp.minimum(bent, upright)

    @cached_property
    def depth(self) -> Array:
        """From a hip down to the centre of its foot, in the stance."""
        return (self.thigh**2 - self.knee_lever**2) ** 0.5 + (self.calf**2 - self.knee_lever**2) ** 0.5

    @cached_property
    def height(self) -> Array:
        """Of the base frame above the ground, in the stance."""
        return self.depth + self.foot_radius

    @cached_property
    def stance(self) -> Array:
        """`[..., 12]`: the joint angles that put each foot under its hip."""
        xp = namespace(self.thigh)
        thigh = xp.asin(self.knee_lever / self.thigh)[..., None]
        bend = thigh + xp.asin(self.knee_lever / self.calf)[..., None]
        return xp.stack([0 * self.knee, -self.knee * thigh, self.knee * bend], -1).reshape(*self.thigh.shape, 12)

    @cached_property
    def stance_feet(self) -> Array:
        """`[..., 4, 3]`: each foot in the stance, from its hip."""
        return stack([0 * self.outward, self.outward, 0 * self.outward - self.depth[..., None]])

    @cached_property
    def lift(self) -> Array:
        """How high a foot swings in a trot."""
        return namespace(self.calf).minimum(0.04 + 0.15 * self.depth, 0.5 * self.calf)

    @cached_property
    def spread(self) -> Array:
        """`[..., 4]`: how far each foot moves left in a trot, which a tall, narrow robot does with its feet apart."""
        return self.side * within(0.45 * self.height - self.hip_y - self.offset, 0.0, _MAX_SPREAD_M)[..., None]

    @cached_property
    def sag(self) -> Array:
        """`[..., 4, 3]`: how far each servo gives way when its foot bears a quarter of the weight."""
        levers = stack([self.outward, 0 * self.knee, self.knee * self.knee_lever[..., None]])
        return (self.mass * _GRAVITY / 4 / self.kp)[..., None, None] * levers

    @cached_property
    def load(self) -> Array:
        """Mass times height, relative to the reference robot. Gains and torques scale with it."""
        return self.mass * self.height / _REFERENCE_LOAD_KG_M

    @cached_property
    def _bracing(self) -> Array:
        """Bent knees are springs, on which a short or narrow robot would topple. These fits keep it standing, with
        its servos at 70% of their gains."""
        pitch, roll = self.knee_lever / self.hip_x, self.knee_lever / (self.hip_y + self.offset)
        return namespace(pitch).maximum(0.5 + 1.45 * pitch**2, 0.75 + 0.5 * roll**2).clip(1.3, 5.0)

    @property
    def kp(self) -> Array:
        return _REFERENCE_KP * self.load * self._bracing

    @property
    def kd(self) -> Array:
        return _REFERENCE_KD * self.load * self._bracing

    @property
    def torque_limit(self) -> Array:
        return _REFERENCE_TORQUE_NM * self.load

    def each(self, formula: Callable[..., Sequence[Array]], *values: Array) -> Array:
        """`[..., 4, n]`: the n results of `formula(leg, *values)` for each leg.

        Of `values` `[..., 4]` it gets one number, and of `[..., 4, 3]` three. A batch's legs go through it together,
        and one robot's in turn, as floats.
        """
        if self.thigh.ndim:
            apart = [unstack(value) if value.ndim > self.knee.ndim else value for value in values]
            return stack(formula(self._together, *apart))
        return np.array([*map(formula, self._apart, *[value.tolist() for value in values])])

    @property
    def _together(self) -> Leg:
        thigh, calf, depth, lift = map(column, (self.thigh, self.calf, self.depth, self.lift))
        return Leg(thigh, calf, self.outward, self.knee, depth, lift, self.spread, self.sag[..., 0], self.sag[..., 2])

    @cached_property
    def _apart(self) -> list[Leg]:
        return [Leg(*row) for row in stack(np.broadcast_arrays(*self._together)).tolist()]


def by_leg(values: Array) -> Array:
    """`[..., 12]` as `[..., 4, 3]`."""
    return values.reshape(*values.shape[:-1], 4, 3)


@dataclass(frozen=True)
class Wheels:
    """A differential drive. The base frame's origin is the middle of the axle."""

    radius: Array
    track: Array

    def speeds(self, twist: Array) -> Array:
        """Left and right wheel speeds `[..., 2]` in rad/s, for forward and turning speeds `[..., 2]`."""
        turn = twist[..., 1] * self.track / 2
        return namespace(twist).stack([twist[..., 0] - turn, twist[..., 0] + turn], -1) / self.radius[..., None]


Part = TypeVar("Part", Footprint, Legs, Wheels)


def scalars(kind: type[Part], **values: float) -> Part:
    """One robot's `kind`, from plain numbers."""
    return kind(**{name: np.asarray(value, dtype=np.float64) for name, value in values.items()})


def batch(parts: Sequence[Part], convert: Callable[[np.ndarray], Array] = np.asarray) -> Part:
    """Many robots' parts as one, with a leading axis."""
    columns = {field.name: np.array([getattr(part, field.name) for part in parts]) for field in fields(parts[0])}
    return replace(parts[0], **{name: convert(column) for name, column in columns.items()})
