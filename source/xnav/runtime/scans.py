"""Laser scans, depth images and point clouds, each turned into rays on the level plane."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from xnav.contract.memory import Sweep
from xnav.contract.robot import Mount, Robot
from xnav.contract.signals import BEARINGS, DIRECTIONS, SCAN_RANGE_M, bearings
from xnav.errors import XNavError
from xnav.runtime.readings import floats, numbers

MAX_POINTS = 20_000_000
FLOOR_M = 0.1
"""What is lower than this is ground."""
_HEADROOM_M = 0.05
_TILT_ERROR_RAD, _TILT_FROM_M = 0.02, 2.0
"""From this distance on, what counts as ground rises at this slope."""
_LEG_REACH_M = 0.15
"""How far outside the footprint a return from the robot's own swinging leg may lie, range noise included."""
_DEPTH_COLUMNS, _DEPTH_ROWS = 128, 60
_WIDEST_SLOPE = 20.0
"""Of a pixel's ray from the optical axis, which is 87 degrees."""
_CELLS = 2048
"""Round the sensor. None is wider than a quarter of a degree."""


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
    """`[n, 3]` points in the mount's frame. The floor, the robot itself and NaN or zero rows may be among them."""

    points: ArrayLike
    mount: Mount | None = None


Scan = LaserScan | DepthImage | PointCloud


def to_sweep(scan: Scan, robot: Robot, tilt: np.ndarray) -> Sweep:
    """`tilt` turns the base frame into the level frame."""
    if not isinstance(scan, Scan):
        raise XNavError(f"a scan is a LaserScan, a DepthImage or a PointCloud, not a {type(scan).__name__}")
    mount, to_base = scan.mount or robot.sensor, robot.base.rotation.T
    to_level = to_base if isinstance(scan, LaserScan) and scan.levelled else tilt.dot(to_base)
    origin, rotation = to_level.dot(np.subtract(mount.xyz, robot.base.xyz)), to_level.dot(mount.rotation)
    origin[2] += robot.height
    if isinstance(scan, LaserScan):
        return _laser(scan, origin, rotation)
    # Single precision halves what a cloud pushes out of the cache. What overflows it is dropped, like a NaN.
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(scan, DepthImage):
            rays, depth = _sampled(scan, np.dtype(np.float32))
            offsets = rotation.astype(np.float32).dot(rays)
            offsets *= depth
        else:
            points = _limited("points", numbers("points", scan.points, -1, 3, dtype=np.float32))
            offsets = rotation.astype(np.float32).dot(points.T)
            if np.count_nonzero(seen := offsets[0] ** 2 + offsets[1] ** 2 < math.inf) < len(seen):
                offsets = offsets.compress(seen, 1)
        return _cloud(offsets, origin, robot)


def _limited(name: str, array: np.ndarray) -> np.ndarray:
    if array.size > MAX_POINTS:
        raise XNavError(f"{name} holds more than the limit of {MAX_POINTS:,} numbers")
    return array


def _sweep(origin: np.ndarray, x: np.ndarray, y: np.ndarray, hit: np.ndarray, valid: np.ndarray) -> Sweep:
    return Sweep(origin[:2], x + origin.item(0), y + origin.item(1), hit, valid)


@lru_cache(maxsize=2)
def _fan(first: float, step: float, count: int) -> np.ndarray:
    """`[2, count]`: the directions of a scanner's rays, which seldom change."""
    angles = first + step * np.arange(count)
    return np.stack([np.cos(angles), np.sin(angles)])


def _laser(scan: LaserScan, origin: np.ndarray, rotation: np.ndarray) -> Sweep:
    ranges = _limited("ranges", numbers("ranges", scan.ranges, -1))
    first, step, nearest = floats(
        "angle_min, angle_increment and range_min", (scan.angle_min, scan.angle_increment, scan.range_min), 3
    )
    if not len(ranges) or not 0 < abs(step) * len(ranges) < 2 * math.tau:
        raise XNavError(f"{len(ranges)} rays at an angle_increment of {step} make no scan; angles are in radians")
    if not scan.range_max > nearest:
        raise XNavError(f"range_max, {scan.range_max}, must be more than range_min, {nearest}")
    reach = min(scan.range_max, SCAN_RANGE_M)
    ranges = np.where(ranges == -math.inf, nearest, ranges)
    valid = ranges >= nearest if nearest > 0 else ranges > 0
    x, y, z = rotation[:, :2].dot(_fan(first, step, len(ranges)) * np.fmin(ranges, reach))
    # A tilted scanner's ray may end on the floor. A level one's never does, however low it is mounted.
    height = origin.item(2)
    floor = min(-0.01, FLOOR_M - height, -height / 2)
    return _sweep(origin, x, y, (ranges < reach) & (z >= floor), valid)


def unproject(image: DepthImage) -> np.ndarray:
    """`[n, 3]`: a sample of the pixels as points, NaN where unseen."""
    rays, depth = _sampled(image, np.dtype(np.float64))
    return (rays * np.where(depth > 0, depth, np.nan)).T


def _sampled(image: DepthImage, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """`[3, n]` points at a depth of 1, and the depth of each in metres, which is zero where unseen."""
    raw = np.asarray(image.depth)
    if raw.ndim != 2 or not raw.size or raw.dtype.kind not in "fiu":
        raise XNavError(f"depth must be one image of numbers, [height, width], not {raw.dtype} {list(raw.shape)}")
    fx, fy, cx, cy = floats("fx, fy, cx and cy", (image.fx, image.fy, image.cx, image.cy), 4)
    if min(fx, fy) <= 0:
        raise XNavError(f"fx and fy must be above zero, not {fx} and {fy}")
    down, across = max(raw.shape[0] // _DEPTH_ROWS, 1), max(raw.shape[1] // _DEPTH_COLUMNS, 1)
    depth = raw[::down, ::across].astype(dtype).ravel()
    if raw.dtype.kind != "f":
        depth *= 0.001
    if raw.dtype.kind != "u":
        np.fmax(depth, 0, out=depth)
    return _rays(raw.shape, down, across, fx, fy, cx, cy, dtype), np.minimum(depth, 2 * SCAN_RANGE_M, out=depth)


@lru_cache(maxsize=4)
def _rays(
    shape: tuple[int, int], down: int, across: int, fx: float, fy: float, cx: float, cy: float, dtype: np.dtype
) -> np.ndarray:
    if max(abs(cx), abs(shape[1] - cx)) > _WIDEST_SLOPE * fx or max(abs(cy), abs(shape[0] - cy)) > _WIDEST_SLOPE * fy:
        raise XNavError(f"fx, fy, cx and cy are in pixels; {fx}, {fy}, {cx} and {cy} fit no image of {list(shape)}")
    rows, columns = np.mgrid[: shape[0] : down, : shape[1] : across].reshape(2, -1).astype(dtype)
    return np.stack([np.ones_like(rows), (cx - columns) / fx, (cy - rows) / fy])


def _cells(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A number from 0 to `_CELLS` that grows with a point's bearing, though not evenly.

    An arctangent would take most of the time of thousands of points.
    """
    place = abs(x)
    place += abs(y)
    place += 1e-30
    np.divide(x, place, out=place)
    place -= 1
    place *= _CELLS / 4
    np.copysign(place, y, out=place)
    place += _CELLS / 2
    return place.astype(np.intp)


_BORDERS = bearings(BEARINGS) - math.pi / BEARINGS + 1e-9
_FIRST_CELLS = _cells(np.cos(_BORDERS), np.sin(_BORDERS))
"""Of each of the scan's bearings."""


def _cloud(offsets: np.ndarray, origin: np.ndarray, robot: Robot) -> Sweep:
    """Keeps each bearing's nearest obstacle, or else how far anything was seen on it.

    It works in place, on `offsets` too, because each new array pushes more of the network out of the cache.
    """
    (x, y, z), (from_x, from_y, from_z), footprint = offsets, origin.tolist(), robot.footprint
    distance = np.sqrt(x * x + y * y)
    # A point with no return is zeros. As the nearest obstacle, it would hide the real one.
    seen = distance > 0
    reach = _LEG_REACH_M if robot.legs else 0
    # Few points are near enough to be on the robot. Those that are count as neither an obstacle nor free space.
    corner = math.hypot(max(float(footprint.front), float(footprint.rear)), footprint.half_width)
    (near,) = (seen & (distance < corner + reach + math.hypot(from_x, from_y))).nonzero()
    hit = (z > FLOOR_M - from_z) & (z < robot.top + _HEADROOM_M - from_z) & seen
    z -= _TILT_ERROR_RAD * distance
    hit &= z > FLOOR_M - from_z - _TILT_ERROR_RAD * _TILT_FROM_M
    # The highest rank is the nearest obstacle's, or else the furthest free point's.
    rank = np.minimum(distance, SCAN_RANGE_M, out=distance)
    rank -= np.float32(2 * SCAN_RANGE_M) * hit
    np.abs(rank, out=rank)
    if len(near):
        rank[near[footprint.distance(x[near] + from_x, y[near] + from_y) < reach]] = 0
    best = np.zeros(_CELLS + 1, np.float32)
    np.maximum.at(best, _cells(x, y), rank)
    best = np.maximum.reduceat(best, _FIRST_CELLS)
    ranges = np.minimum(best, 2 * SCAN_RANGE_M - best).astype(np.float64)
    return _sweep(origin, ranges * DIRECTIONS[0], ranges * DIRECTIONS[1], best > SCAN_RANGE_M, ranges > 0)
