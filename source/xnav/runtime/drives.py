"""Between a robot's own frames, joints and units, and the policy's: one class for legs and one for wheels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xnav.contract import actions, gait, signals
from xnav.contract.embodiment import batch
from xnav.contract.frames import rotate, wrap
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.robot import Robot
from xnav.errors import XNavError
from xnav.runtime.readings import LegReadings, Odometry, by_joint, each_finite, finite, rotation_of

_LEVEL = np.eye(3)


class Twist(NamedTuple):
    forward: float
    """m/s."""
    turn: float
    """rad/s, counter-clockwise."""


class JointTarget(NamedTuple):
    """For a servo whose torque is kp (position - angle) - kd speed."""

    position: float
    kp: float
    kd: float


@dataclass(frozen=True)
class Sensed:
    parts: dict[str, np.ndarray]
    """Of `unified.READING`."""
    root: np.ndarray
    """x, y and yaw of the root frame."""
    base: np.ndarray
    """The same of the base frame."""
    tilt: np.ndarray
    """Turns the base frame into the level frame."""
    forward: np.ndarray
    """`[1]`: the forward speed."""
    imu_yaw: float = 0.0


def _base_pose(root: np.ndarray, robot: Robot) -> np.ndarray:
    (x, y, yaw), (ahead, left, _) = root.tolist(), robot.base.xyz
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([x + cos * ahead - sin * left, y + sin * ahead + cos * left, yaw + robot.base.rpy[2]])


class WheelDrive:
    legs = None

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def sense(self, readings: LegReadings | Odometry, velocity: np.ndarray) -> Sensed:
        if not isinstance(readings, Odometry):
            raise XNavError(f"a wheeled robot's readings are an Odometry, not a {type(readings).__name__}")
        values = each_finite("the odometry's", vars(readings))
        root, forward, turn = values[:3], values[3:4], values[4:]
        return Sensed(
            {"odometry": signals.odometry(forward, turn)}, root, _base_pose(root, self._robot), _LEVEL, forward
        )

    def command(
        self, sensed: Sensed, action: np.ndarray, speed: np.ndarray, resting: np.ndarray
    ) -> tuple[Twist, dict[str, JointTarget]]:
        forward, turn = (actions.twist(action, speed) * ~resting)[0].tolist()
        return Twist(forward, min(max(turn, -self._robot.top_turn), self._robot.top_turn)), {}


class LegDrive:
    """Also keeps the gait's clock, and the odometry of a robot that reports no pose."""

    def __init__(self, robot: Robot, space: actions.Space) -> None:
        assert robot.legs
        self._robot, self._space, self.legs = robot, space, batch([robot.legs])
        self._names = [motor.name for motor in robot.motors]
        self._sign, self._zero, self._lower, self._upper = np.array(
            [(m.sign, m.zero, m.lower, m.upper) for m in robot.motors]
        ).T
        self._phase, self._stride = np.zeros(1), np.zeros(1)
        self._last: Sensed | None = None

    def sense(self, readings: LegReadings | Odometry, velocity: np.ndarray) -> Sensed:
        """`velocity` is the policy's last estimate."""
        if not isinstance(readings, LegReadings):
            raise XNavError(f"a quadruped's readings are a LegReadings, not a {type(readings).__name__}")
        angles = self._sign * (by_joint("joint_position", readings.joint_position, self._names) - self._zero)
        speeds = self._sign * by_joint("joint_velocity", readings.joint_velocity, self._names)
        to_root = self._robot.base.rotation
        rotation = rotation_of(readings.orientation) @ to_root
        spin = finite("angular_velocity", readings.angular_velocity, 3) @ to_root
        yaw = math.atan2(rotation[1, 0], rotation[0, 0])
        cos, sin = math.cos(yaw), math.sin(yaw)
        tilt = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ rotation
        level = (tilt @ velocity)[:2]
        if readings.pose is not None:
            root = finite("pose", readings.pose, 3)
        elif self._last is None:
            root = np.zeros(3)
        else:
            last, turn = self._last.base, wrap(yaw - self._last.imu_yaw)
            # A standing robot goes nowhere, however its estimate is biased.
            moved = CONTROL_DT_S * rotate(level, last[2] + turn / 2) * (self._stride[0] > 0 or level @ level > 0.01)
            heading = wrap(self._last.root[2] + turn)
            root = np.array([*(last[:2] + moved - rotate(np.array(self._robot.base.xyz[:2]), heading)), heading])
        parts = {
            "attitude": signals.attitude(-rotation[2:], spin[None]),
            "legs": signals.leg_state(self.legs, angles[None], speeds[None], self._space),
            "clock": signals.clock(self._phase, self._stride),
        }
        return Sensed(parts, root, _base_pose(root, self._robot), tilt, level[:1], yaw)

    def command(
        self, sensed: Sensed, action: np.ndarray, speed: np.ndarray, resting: np.ndarray
    ) -> tuple[None, dict[str, JointTarget]]:
        angles = actions.joint_targets(self.legs, action, self._phase, self._stride, self._space)[0]
        targets = (self._zero + self._sign * angles).clip(self._lower, self._upper).tolist()
        self._phase, self._stride = gait.tick(self._phase, self._stride, resting)
        self._last = sensed
        return None, {
            m.name: JointTarget(target, m.kp, m.kd) for m, target in zip(self._robot.motors, targets, strict=True)
        }
