"""From readings to a policy's inputs, each scaled to about one.

Scans here are `BEARINGS` ranges from the base frame's origin, counter-clockwise from straight behind.
"""

import math
from collections.abc import Sequence

import numpy as np

from xnav.contract import gait
from xnav.contract.actions import FOOT_SCALE_M, JOINT_SCALE_RAD, Space
from xnav.contract.arrays import Array, constant, namespace, stack
from xnav.contract.embodiment import Footprint, Leg, Legs, by_leg
from xnav.contract.frames import length

BEARINGS = 128
SCAN_RANGE_M = 8.0
SECTORS = 16
PAST_ACTIONS = 3
GOAL_HORIZON_M = 1.0
PROXIMITY_HORIZON_M = 1.0


def bearings(count: int) -> np.ndarray:
    """The middles of `count` equal sectors round the robot."""
    return (np.arange(count) + 0.5) * math.tau / count - math.pi


DIRECTIONS = np.stack([np.cos(bearings(BEARINGS)), np.sin(bearings(BEARINGS))])


def attitude(gravity: Array, spin: Array) -> Array:
    """`[..., 5]`, from the IMU's down vector and gyro."""
    return namespace(gravity).concat([4 * gravity[..., :2], 0.5 * spin], -1)


def leg_state(legs: Legs, angles: Array, speeds: Array, space: Space) -> Array:
    """`[..., 24]`: where the legs are, in the action's units, and how fast they move."""
    xp = namespace(angles)
    if space == "joints":
        return xp.concat([(angles - legs.stance) / JOINT_SCALE_RAD, 0.2 * speeds], -1)
    motion = legs.each(_foot_state, by_leg(angles), by_leg(speeds))
    return motion.reshape(*angles.shape[:-1], 4, 2, 3).swapaxes(-3, -2).reshape(*angles.shape[:-1], 24)


def _foot_state(leg: Leg, angles: Sequence[Array], speeds: Sequence[Array]) -> tuple[Array, ...]:
    x, y, z, *velocity = gait.foot(leg, angles, speeds)
    return x / FOOT_SCALE_M[0], (y - leg.outward) / FOOT_SCALE_M[1], (z + leg.depth) / FOOT_SCALE_M[2], *velocity


def clock(phase: Array, stride: Array) -> Array:
    xp, angle, size = namespace(phase), math.tau * phase, 1.5 * stride
    return stack([size * xp.sin(angle), size * xp.cos(angle), stride])


def goal(offset: Array, horizon: float) -> Array:
    """`[..., 2]`: the goal in the level frame. A far goal looks like one at the horizon, so any distance works."""
    return offset / length(offset).clip(min=horizon)[..., None]


def route(bearing: Array, pace: Array) -> Array:
    """`[..., 5]`: which way to go from here, and how fast."""
    xp, bearing, pace = namespace(bearing), bearing[..., None], 2 * pace[..., None]
    way = xp.concat([xp.cos(bearing), xp.sin(bearing)], -1) * (pace > 0)
    return xp.concat([way * constant((1, 2), way), pace * way, pace], -1)


def proximity(footprint: Footprint, ranges: Array) -> Array:
    """`[..., SECTORS]`: how near each sector's nearest obstacle is to the footprint. Zero is out of reach."""
    x, y = constant(DIRECTIONS, ranges)
    gaps = footprint.distance(ranges * x, ranges * y).reshape(*ranges.shape[:-1], SECTORS, -1)
    return 2 * (1 - namespace(ranges).amin(gaps, -1) / PROXIMITY_HORIZON_M).clip(0.0, 1.2) ** 2


def outline(footprint: Footprint) -> Array:
    return 5 * (namespace(footprint.front).stack([footprint.front, footprint.rear, footprint.half_width], -1) - 0.3)


def build(legs: Legs) -> Array:
    """`[..., 9]`: what a URDF tells of a quadruped."""
    xp = namespace(legs.thigh)
    lengths = (legs.thigh - 0.3, legs.calf - 0.28, legs.depth - 0.42, legs.hip_x - 0.3, legs.hip_y + legs.offset - 0.2)
    others = (12 * (legs.offset - 0.06), xp.log(legs.mass / 25), legs.rear_knee / 2, 15 * (legs.knee_lever - 0.16))
    return xp.stack([*(8 * value for value in lengths), *others], -1)


def odometry(forward: Array, turn: Array) -> Array:
    return stack([2 * forward, 0.5 * turn])


def nearness(ranges: Array) -> Array:
    """A raw scan, scaled so that near obstacles stand out."""
    return 1 / (0.5 + ranges.clip(min=0))
