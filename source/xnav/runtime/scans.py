"""Laser scans, depth images and point clouds, each turned into rays on the level plane."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from xnav.contract.arrays import least_by_bin
from xnav.contract.memory import Sweep, bearing_bin
from xnav.contract.robot import Mount, Robot
from xnav.contract.signals import BEARINGS, DIRECTIONS, SCAN_RANGE_M
from xnav.errors import XNavError
from xnav.runtime.readings import finite, numbers

MAX_POINTS = 20_000_000
FLOOR_M = 0.1
"""What is lower than this is ground."""
_HEADROOM_M = 0.05
_TILT_ERROR_RAD = 0.02
_LEG_REACH_M = 0.15
"""How far outside the footprint a return from the robot's own swinging leg may lie, range noise included."""
_DEPTH_COLUMNS, _DEPTH_ROWS = 128, 60


@dataclass(frozen=True)
class LaserScan:
    """Laid out as ROS's message. +inf is free, -inf is too close to measure, and NaN or a short range is unseen."""

    ranges: ArrayLike
    angle_min: float
    angle_increment: float
    """Negative for a scanner that turns clockwise."""
    range_min: float = 0.0
    range_max: float = SCAN_RANGE_M
    mount: Mount | None = None
    levelled: bool = False
    """Whether the robot's roll and pitch are already taken out."""


@dataclass(frozen=True)
class DepthImage:
    """Depths along the optical axis: floats in metres, or integers in millimetres. Zero and NaN are unseen.

    The mount is the camera body's, with x along the optical axis, y to the left and z up.
    """

    depth: ArrayLike
    fx: float
    fy: float
    cx: float
    cy: float
    mount: Mount | None = None


@dataclass(frozen=True)
class PointCloud:
    """`[n, 3]` points in the mount's frame. The floor, the robot's own body and NaN rows may be among them."""

    points: ArrayLike
    mount: Mount | None = None


Scan = LaserScan | DepthImage | PointCloud


def to_sweep(scan: Scan, robot: Robot, tilt: np.ndarray) -> Sweep:
    """`tilt` turns the base frame into the level frame."""
    if not isinstance(scan, Scan):
        raise XNavError(f"a scan is a LaserScan, a DepthImage or a PointCloud, not a {type(scan).__name__}")
    mount, to_base = scan.mount or robot.sensor, robot.base.rotation.T
    to_level = to_base if isinstance(scan, LaserScan) and scan.levelled else tilt @ to_base
    origin, rotation = to_level @ np.subtract(mount.xyz, robot.base.xyz), to_level @ mount.rotation
    origin[2] += robot.height
    if isinstance(scan, LaserScan):
        return _laser(scan, origin, rotation)
    # Single precision halves what a cloud pushes out of the cache. What overflows it is dropped, like a NaN.
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(scan, DepthImage):
            points = unproject(scan, np.float32)
        else:
            points = _limited("points", numbers("points", scan.points, -1, 3)).astype(np.float32)
        return _cloud(rotation.astype(np.float32) @ points.T, origin, robot)


def _limited(name: str, array: np.ndarray) -> np.ndarray:
    if array.size > MAX_POINTS:
        raise XNavError(f"{name} holds more than the limit of {MAX_POINTS:,} numbers")
    return array


def _sweep(origin: np.ndarray, x: np.ndarray, y: np.ndarray, hit: np.ndarray, valid: np.ndarray) -> Sweep:
    return Sweep(origin[None, :2], (x + origin[0])[None], (y + origin[1])[None], hit[None], valid[None])


@lru_cache(maxsize=2)
def _fan(first: float, step: float, count: int) -> np.ndarray:
    """`[2, count]`: the directions of a scanner's rays, which seldom change."""
    angles = first + step * np.arange(count)
    return np.stack([np.cos(angles), np.sin(angles)])


def _laser(scan: LaserScan, origin: np.ndarray, rotation: np.ndarray) -> Sweep:
    ranges = _limited("ranges", numbers("ranges", scan.ranges, -1))
    first, step, nearest = finite(
        "angle_min, angle_increment and range_min", (scan.angle_min, scan.angle_increment, scan.range_min), 3
    ).tolist()
    if not len(ranges) or not 0 < abs(step) * len(ranges) < 2 * math.tau:
        raise XNavError(f"{len(ranges)} rays at an angle_increment of {step} make no scan; angles are in radians")
    if not scan.range_max > nearest:
        raise XNavError(f"range_max, {scan.range_max}, must be more than range_min, {nearest}")
    reach = min(scan.range_max, SCAN_RANGE_M)
    ranges = np.where(ranges == -math.inf, nearest, ranges)
    valid = (ranges >= nearest) & (ranges > 0)
    x, y, z = rotation[:, :2] @ (_fan(first, step, len(ranges)) * np.fmin(ranges, reach))
    # A tilted scanner's ray may end on the floor. A level one's never does, however low it is mounted.
    on_floor = (z < -0.01) & (origin[2] + z < min(FLOOR_M, origin[2] / 2))
    return _sweep(origin, x, y, (ranges < reach) & ~on_floor, valid)


def unproject(image: DepthImage, dtype: DTypeLike = np.float64) -> np.ndarray:
    """`[n, 3]`: a sample of the pixels as points, NaN where unseen."""
    raw = np.asarray(image.depth)
    if raw.ndim != 2 or not raw.size or raw.dtype.kind not in "fiu":
        raise XNavError(f"depth must be one image of numbers, [height, width], not {raw.dtype} {list(raw.shape)}")
    fx, fy, cx, cy = finite("fx, fy, cx and cy", (image.fx, image.fy, image.cx, image.cy), 4).tolist()
    if min(fx, fy) <= 0:
        raise XNavError(f"fx and fy must be above zero, not {fx} and {fy}")
    down, across = max(raw.shape[0] // _DEPTH_ROWS, 1), max(raw.shape[1] // _DEPTH_COLUMNS, 1)
    rows, columns = np.arange(0, raw.shape[0], down, dtype=dtype), np.arange(0, raw.shape[1], across, dtype=dtype)
    depth = raw[::down, ::across].astype(dtype) * (1.0 if raw.dtype.kind == "f" else 0.001)
    depth = np.where(depth > 0, np.minimum(depth, 2 * SCAN_RANGE_M), np.nan)
    return np.array([depth, depth * ((cx - columns) / fx), depth * ((cy - rows) / fy)[:, None]]).reshape(3, -1).T


def _cloud(offsets: np.ndarray, origin: np.ndarray, robot: Robot) -> Sweep:
    """Keeps each bearing's nearest obstacle, or else how far anything was seen on it."""
    if not (seen := np.isfinite(offsets).all(0)).all():
        offsets = offsets.compress(seen, 1)
    (x, y, z), (from_x, from_y, from_z), footprint = offsets, origin.tolist(), robot.footprint
    distance, bins = np.sqrt(x * x + y * y), bearing_bin(x, y)[None]
    reach = _LEG_REACH_M if robot.legs else 0
    # Few points are near enough to be on the robot. Those that are count as neither an obstacle nor free space.
    corner = math.hypot(max(footprint.front, footprint.rear), footprint.half_width)
    near = np.flatnonzero(distance < corner + reach + math.hypot(from_x, from_y))
    own = near[footprint.distance(x[near] + from_x, y[near] + from_y) < reach] if len(near) else near
    lowest = FLOOR_M - from_z + _TILT_ERROR_RAD * np.maximum(distance - 2, 0)
    hit = (z > lowest) & (z < robot.top + _HEADROOM_M - from_z)
    hit[own], distance[own] = False, 0
    hits = np.flatnonzero(hit)
    nearest = least_by_bin(distance[None, hits], bins[:, hits], BEARINGS, math.inf)[0]
    furthest = -least_by_bin(-distance[None], bins, BEARINGS, 0)[0]
    blocked = nearest < SCAN_RANGE_M
    ranges = np.where(blocked, nearest, np.minimum(furthest, SCAN_RANGE_M))
    return _sweep(origin, ranges * DIRECTIONS[0], ranges * DIRECTIONS[1], blocked, ranges > 0)
