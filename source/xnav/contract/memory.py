"""A short memory of what the scanner saw, so that an obstacle that leaves a narrow view is still avoided.

It keeps one point for each bearing round the base, and moves the points as the robot moves. Arrays have one leading
batch axis, and points are in the level frame.
"""

import math
from dataclasses import dataclass

import numpy as np

from xnav.contract.arrays import Array, constant, least_by_bin, namespace, take, whole
from xnav.contract.embodiment import Footprint
from xnav.contract.frames import rotate
from xnav.contract.signals import BEARINGS, SCAN_RANGE_M

FORGET_S = 15.0
_MISSED_S = 0.3
"""Rays slip past a thin leg now and then, so a point that they pass is kept this long."""
_SAME_SURFACE_M = 0.3
_UNKNOWN = 4 * SCAN_RANGE_M


def _within(bins: int) -> np.ndarray:
    """`[2 bins + 1, BEARINGS]`: each bearing's neighbours."""
    return (np.arange(-bins, bins + 1)[:, None] + np.arange(BEARINGS)) % BEARINGS


@dataclass(frozen=True)
class Sweep:
    """One scan, as the ends of its rays."""

    origin: Array
    """`[B, 2]`: where the scanner is."""
    x: Array
    """`[B, n]`."""
    y: Array
    hit: Array
    """Whether the ray ended on an obstacle. Otherwise it is free as far as its end."""
    valid: Array


def bearing_bin(x: Array, y: Array) -> Array:
    return whole((namespace(x).atan2(y, x) + math.pi) * (BEARINGS / math.tau)) % BEARINGS


class ScanMemory:
    def __init__(self, footprint: Footprint) -> None:
        self._footprint, like = footprint, footprint.front
        self._bridge, self._trim = whole(constant(_within(2), like)), whole(constant(_within(3), like))
        self._pose = constant(np.zeros((len(like), 3)), like)
        self.x = self.y = constant(np.zeros((len(like), BEARINGS)), like)
        self._age, self.hit = self.x + FORGET_S, self.x > 0
        self.ranges = self.x + SCAN_RANGE_M
        """To the nearest obstacle on each bearing, or the full range where none is known."""
        self.seen = self.x
        """1 on a bearing with an obstacle, 0 on one never seen, and else the share of the range seen to be free."""

    def forget(self, mask: Array) -> None:
        self._age = self._age + FORGET_S * mask[:, None]

    def update(self, pose: Array, dt: float, sweep: Sweep | None) -> None:
        """Moves to `pose` (x, y and yaw by odometry), `dt` seconds on, and takes in the scan made there."""
        xp = namespace(pose)
        shift, turn = rotate(self._pose[:, :2] - pose[:, :2], -pose[:, 2]), self._pose[:, 2:] - pose[:, 2:]
        cos, sin = xp.cos(turn), xp.sin(turn)
        x, y = cos * self.x - sin * self.y + shift[:, :1], sin * self.x + cos * self.y + shift[:, 1:]
        age, hit = self._age + dt, self.hit
        if sweep is not None:
            # A return from inside the footprint is the robot itself.
            valid = sweep.valid & (self._footprint.distance(sweep.x, sweep.y) > 0)
            age = xp.concat(
                [age + FORGET_S * self._replaced(x, y, age, sweep, valid), FORGET_S * ~valid + 0 * sweep.x], 1
            )
            x, y, hit = xp.concat([x, sweep.x], 1), xp.concat([y, sweep.y], 1), xp.concat([hit, sweep.hit], 1)

        # Each bearing keeps its nearest obstacle, or else its furthest free point. The rank's last digits say which.
        count, distance = x.shape[1], xp.sqrt(x * x + y * y).clip(max=SCAN_RANGE_M)
        rank = xp.where(age < FORGET_S, xp.where(hit, distance, 3 * SCAN_RANGE_M - distance), _UNKNOWN)
        empty = int(_UNKNOWN * 1000) * count
        best = least_by_bin(
            whole(rank * 1000) * count + xp.arange(count, device=x.device), bearing_bin(x, y), BEARINGS, empty
        )
        known, kept = best < empty, best % count
        self.x, self.y, self.hit, distance = take(x, kept), take(y, kept), take(hit, kept) & known, take(distance, kept)
        self._age, self._pose = xp.where(known, take(age, kept), FORGET_S), pose
        self.ranges = xp.where(self.hit, distance, SCAN_RANGE_M)
        self.seen = xp.where(self.hit, 1.0, known * distance / SCAN_RANGE_M)

    def _replaced(self, x: Array, y: Array, age: Array, sweep: Sweep, valid: Array) -> Array:
        """Which old points the scan has looked at again."""
        xp, (from_x, from_y) = namespace(x), (sweep.origin[:, :1], sweep.origin[:, 1:])
        new_x, new_y, x, y = sweep.x - from_x, sweep.y - from_y, x - from_x, y - from_y
        lengths = xp.where(valid, xp.sqrt(new_x * new_x + new_y * new_y), math.inf)
        nearest = least_by_bin(lengths, bearing_bin(new_x, new_y), BEARINGS, math.inf)
        # The view spans the gaps between sparse rays. Its outermost bearing is left out, or no point could leave it.
        spanned = (nearest < math.inf)[:, self._bridge].any(1)
        in_view = spanned[:, self._trim].all(1)
        bins = bearing_bin(x, y)
        measured = take(nearest, bins) < xp.sqrt(x * x + y * y) + _SAME_SURFACE_M
        return take(in_view, bins) & (measured | (age > _MISSED_S))
