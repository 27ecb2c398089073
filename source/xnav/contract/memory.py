"""A short memory of what the scanner saw, so that an obstacle that leaves a narrow view is still avoided.

It keeps one point for each bearing round the base, and moves the points as the robot moves. Arrays are one robot's
or a batch's, and points are in the level frame.
"""

import math
from typing import NamedTuple

import numpy as np

from xnav.contract.arrays import (
    Array,
    at_most,
    column,
    constant,
    least_by_bin,
    namespace,
    pick,
    take,
    unstack,
    whole,
    zeros,
)
from xnav.contract.embodiment import Footprint
from xnav.contract.signals import BEARINGS, SCAN_RANGE_M

FORGET_S = 15.0
_MISSED_S = 0.3
"""Rays slip past a thin leg now and then, so a point that they pass is kept this long."""
_SAME_SURFACE_M, _SAME_POINT_M = 0.3, 0.08
_UNKNOWN = 4 * SCAN_RANGE_M
_OLD, _NEW = np.s_[..., :BEARINGS], np.s_[..., BEARINGS:]


def _within(bins: int) -> np.ndarray:
    """`[2 bins + 1, BEARINGS]`: each bearing's neighbours."""
    return (np.arange(-bins, bins + 1)[:, None] + np.arange(BEARINGS)) % BEARINGS


class Sweep(NamedTuple):
    """One scan, as the ends of its rays."""

    origin: Array
    """`[..., 2]`: where the scanner is."""
    x: Array
    """`[..., n]`."""
    y: Array
    hit: Array
    """Whether the ray ended on an obstacle. Otherwise it is free as far as its end."""
    valid: Array
    near: Array | None = None
    """Nearer to the scanner than this, what the ray met is out of sight: too close to measure, or below the view."""


def bearing_bin(x: Array, y: Array) -> Array:
    # `BEARINGS` is a power of two, and a mask is far cheaper than a remainder.
    return whole((namespace(x).atan2(y, x) + math.pi) * (BEARINGS / math.tau)) & (BEARINGS - 1)


class ScanMemory:
    def __init__(self, footprint: Footprint) -> None:
        self._footprint, like = footprint, footprint.front
        self._bridge, self._trim = whole(constant(_within(2), like)), whole(constant(_within(3), like))
        self._pose = zeros(like, 3)
        self.x = self.y = self._near = zeros(like, BEARINGS)
        self._age, self.hit = self.x + FORGET_S, self.x > 0
        self.ranges = self.x + SCAN_RANGE_M
        """To the nearest obstacle on each bearing, or the full range where none is known."""
        self.seen = self.x
        """1 on a bearing with an obstacle, 0 on one never seen, and else the share of the range seen to be free."""

    def forget(self, mask: Array) -> None:
        self._age = self._age + FORGET_S * column(mask)

    def update(self, pose: Array, dt: float, sweep: Sweep | None) -> None:
        """Moves to `pose` (x, y and yaw by odometry), `dt` seconds on, and takes in the scan made there."""
        xp, (x, y), age, hit = namespace(pose), self._moved(pose), self._age + dt, self.hit
        near = self._near
        if sweep is not None:
            # A return from inside the footprint is the robot itself.
            valid = sweep.valid & (self._footprint.depth(sweep.x, sweep.y) < 0.0)
            x, y, hit = xp.concat([x, sweep.x], -1), xp.concat([y, sweep.y], -1), xp.concat([hit, sweep.hit], -1)
            near = xp.concat([near, xp.zeros_like(sweep.x) if sweep.near is None else sweep.near], -1)
            from_x, from_y = map(column, unstack(sweep.origin))
            replaced = self._replaced(x - from_x, y - from_y, near, age, valid)
            age = xp.concat([xp.where(replaced, FORGET_S, age), xp.where(valid, 0.0, FORGET_S)], -1)

        # Each bearing keeps its nearest obstacle, or else its furthest free point. The rank's last bits say which.
        count, distance = x.shape[-1], at_most(xp.sqrt(x * x + y * y), SCAN_RANGE_M)
        rank = xp.where(age < FORGET_S, xp.where(hit, distance, 3 * SCAN_RANGE_M - distance), _UNKNOWN)
        bits = count.bit_length()
        ranked, empty = whole(rank * 1000.0) << bits | xp.arange(count, device=x.device), int(_UNKNOWN * 1000) << bits
        best = least_by_bin(ranked, bearing_bin(x, y), BEARINGS, empty)
        known, kept = best < empty, best & (2**bits - 1)
        self.x, self.y, self.hit, distance = take(x, kept), take(y, kept), take(hit, kept) & known, take(distance, kept)
        self._age, self._near, self._pose = xp.where(known, take(age, kept), FORGET_S), take(near, kept), pose
        self.ranges = xp.where(self.hit, distance, SCAN_RANGE_M)
        self.seen = xp.where(self.hit, 1.0, xp.where(known, distance / SCAN_RANGE_M, 0.0))

    def _moved(self, pose: Array) -> tuple[Array, Array]:
        """The points as they lie from `pose`."""
        (along, across, turn), yaw = map(column, unstack(self._pose - pose)), column(unstack(pose)[2])
        xp = namespace(yaw)
        cos, sin = xp.cos(yaw), xp.sin(yaw)
        shift_x, shift_y = cos * along + sin * across, cos * across - sin * along
        cos, sin = xp.cos(turn), xp.sin(turn)
        return cos * self.x - sin * self.y + shift_x, sin * self.x + cos * self.y + shift_y

    def _replaced(self, x: Array, y: Array, near: Array, age: Array, valid: Array) -> Array:
        """Which old points the scan has looked at again. `x` and `y` are from the scanner: old points, then new."""
        xp = namespace(x)
        lengths, bins = xp.sqrt(x * x + y * y), bearing_bin(x, y)
        # As a low box slips under the view, rays meet its top further and further back. They do not move its face.
        hidden = lengths < near
        reached = xp.where(valid, xp.where(hidden[_NEW], _UNKNOWN, lengths[_NEW]), math.inf)
        nearest = least_by_bin(reached, bins[_NEW], BEARINGS, math.inf)
        # The view spans the gaps between sparse rays. Its outermost bearing is left out, or no point could leave it.
        spanned = pick(nearest < math.inf, self._bridge).any(-2)
        in_view = pick(spanned, self._trim).all(-2)
        found, old = take(nearest, bins[_OLD]), lengths[_OLD]
        gone = xp.where(hidden[_OLD], found < old + _SAME_POINT_M, (found < old + _SAME_SURFACE_M) | (age > _MISSED_S))
        return take(in_view, bins[_OLD]) & gone
