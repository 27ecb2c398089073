"""What a robot tells the navigator about itself each step, in SI units and its own root frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xnav.errors import XNavError


@dataclass(frozen=True)
class Odometry:
    """A wheeled base's pose in its odometry frame, and its speeds."""

    x: float
    y: float
    yaw: float
    forward: float
    turn: float


@dataclass(frozen=True)
class LegReadings:
    joint_position: Mapping[str, float]
    """By the joints' own names. Further joints are ignored."""
    joint_velocity: Mapping[str, float]
    orientation: ArrayLike
    """The IMU's quaternion: x, y, z, w."""
    angular_velocity: ArrayLike
    """The gyro."""
    pose: ArrayLike | None = None
    """x, y and yaw, where the robot has a source for them. Otherwise the policy's own odometry is used."""


def finite(name: str, values: Any, *shape: int) -> np.ndarray:
    """`values` as an array of that shape, where -1 is any length."""
    array = numbers(name, values, *shape)
    if not np.isfinite(array).all():
        raise XNavError(f"{name} holds NaN or infinity: {array.tolist()}")
    return array


def each_finite(owner: str, values: Mapping[str, Any]) -> np.ndarray:
    """Named numbers as one array."""
    if all(isinstance(value, float | int) and math.isfinite(value) for value in values.values()):
        return np.array([*values.values()], dtype=np.float64)
    return np.array([finite(f"{owner} {name}", value) for name, value in values.items()])


def numbers(name: str, values: Any, *shape: int) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise XNavError(f"{name} must be numbers") from error
    if array.shape == shape:
        return array
    if array.ndim != len(shape) or any(wanted not in (-1, n) for wanted, n in zip(shape, array.shape, strict=True)):
        raise XNavError(f"{name} has shape {list(array.shape)}, not {str(list(shape)).replace('-1', 'n')}")
    return array


def by_joint(name: str, values: Mapping[str, float], joints: Sequence[str]) -> np.ndarray:
    if not isinstance(values, Mapping):
        raise XNavError(f"{name} must map joint names to numbers")
    try:
        array = numbers(name, [values[joint] for joint in joints], len(joints))
    except KeyError as error:
        raise XNavError(f"{name} lacks the joint {error}") from error
    if not np.isfinite(array).all():
        raise XNavError(f"{name} of the joint '{joints[int(np.argmin(np.isfinite(array)))]}' is NaN or infinite")
    return array


def rotation_of(orientation: ArrayLike) -> np.ndarray:
    """The matrix of a quaternion x, y, z, w."""
    quat = finite("orientation", orientation, 4)
    norm = float(np.sqrt(quat @ quat))
    if abs(norm - 1) > 0.1:
        raise XNavError(f"orientation is not a unit quaternion: {quat.tolist()}")
    x, y, z, w = (quat / norm).tolist()
    halves = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(halves)
