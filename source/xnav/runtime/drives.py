"""Between a robot's own frames, joints and units, and the policy's: one class for legs and one for wheels."""

import math
from typing import NamedTuple

import numpy as np

from xnav.contract import actions, gait, signals
from xnav.contract.frames import rotate, wrap
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.robot import Robot
from xnav.errors import XNavError
from xnav.runtime.readings import LegReadings, Odometry, by_joint, each_finite, floats, rotation_of

Pose = tuple[float, float, float]
_LEVEL = np.eye(3)
_MOST_M_S, _MOST_RAD_S = 15.0, 35.0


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


class Sensed(NamedTuple):
    parts: dict[str, np.ndarray]
    """Of `unified.READING`."""
    root: Pose
    """x, y and yaw of the root frame."""
    base: np.ndarray
    """The same of the base frame."""
    tilt: np.ndarray
    """Turns the base frame into the level frame."""
    forward: float
    """The forward speed."""
    imu_yaw: float = 0.0


def _base_pose(root: Pose, robot: Robot) -> np.ndarray:
    x, y, yaw = root
    ahead, aside = rotate(robot.base.xyz[:2], yaw).tolist()
    return np.array([x + ahead, y + aside, yaw + robot.base.rpy[2]])


class WheelDrive:
    legs = None

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def sense(self, readings: LegReadings | Odometry, velocity: np.ndarray) -> Sensed:
        if not isinstance(readings, Odometry):
            raise XNavError(f"a wheeled robot's readings are an Odometry, not a {type(readings).__name__}")
        x, y, yaw, forward, turn = each_finite("the odometry's", vars(readings))
        if abs(forward) > _MOST_M_S or abs(turn) > _MOST_RAD_S:
            raise XNavError(f"the odometry's forward and turn, {forward:g} and {turn:g}, must be in m/s and rad/s")
        parts, root = {"odometry": signals.odometry(forward, turn)}, (x, y, yaw)
        return Sensed(parts, root, _base_pose(root, self._robot), _LEVEL, forward)

    def command(
        self, sensed: Sensed, action: np.ndarray, speed: float, resting: bool
    ) -> tuple[Twist, dict[str, JointTarget]]:
        forward, turn = (0.0, 0.0) if resting else actions.twist(action, speed).tolist()
        return Twist(forward, min(max(turn, -self._robot.top_turn), self._robot.top_turn)), {}


class LegDrive:
    """Also keeps the gait's clock, and the odometry of a robot that reports no pose."""

    def __init__(self, robot: Robot, space: actions.Space) -> None:
        assert robot.legs
        self._robot, self._space, self.legs = robot, space, robot.legs
        self._names = [motor.name for motor in robot.motors]
        self._sign, self._zero, self._lower, self._upper = np.array(
            [(m.sign, m.zero, m.lower, m.upper) for m in robot.motors]
        ).T
        self._phase, self._stride = 0.0, 0.0
        self._last: Sensed | None = None

    def sense(self, readings: LegReadings | Odometry, velocity: np.ndarray) -> Sensed:
        """`velocity` is the policy's last estimate."""
        if not isinstance(readings, LegReadings):
            raise XNavError(f"a quadruped's readings are a LegReadings, not a {type(readings).__name__}")
        angles = self._sign * (by_joint("joint_position", readings.joint_position, self._names) - self._zero)
        speeds = self._sign * by_joint("joint_velocity", readings.joint_velocity, self._names)
        to_root = self._robot.base.rotation
        rotation = rotation_of(readings.orientation).dot(to_root)
        if rotation.item(2, 2) < 0:
            raise XNavError(
                "orientation says that the robot is upside down; is the quaternion in the order x, y, z, w?"
            )
        spin = np.array(floats("angular_velocity", readings.angular_velocity, 3)).dot(to_root)
        yaw = math.atan2(rotation.item(1, 0), rotation.item(0, 0))
        cos, sin = math.cos(yaw), math.sin(yaw)
        tilt = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]]).dot(rotation)
        forward, left, _ = tilt.dot(velocity).tolist()
        x, y, heading = self._reckon(forward, left, yaw) if readings.pose is None else floats("pose", readings.pose, 3)
        parts = {
            "attitude": signals.attitude(-rotation[2], spin),
            "legs": signals.leg_state(self.legs, angles, speeds, self._space),
            "clock": signals.clock(self._phase, self._stride),
        }
        root = x, y, heading
        return Sensed(parts, root, _base_pose(root, self._robot), tilt, forward, yaw)

    def _reckon(self, forward: float, left: float, imu_yaw: float) -> Pose:
        """The root's pose, from its last one and the base's level velocity."""
        if self._last is None:
            return 0.0, 0.0, 0.0
        (x, y, yaw), turn = self._last.base.tolist(), wrap(imu_yaw - self._last.imu_yaw)
        # A standing robot goes nowhere, however its estimate is biased.
        seconds = CONTROL_DT_S * (self._stride > 0 or math.hypot(forward, left) > 0.1)
        along, across = rotate((seconds * forward, seconds * left), yaw + turn / 2).tolist()
        heading = wrap(self._last.root[2] + turn)
        ahead, aside = rotate(self._robot.base.xyz[:2], heading).tolist()
        return x + along - ahead, y + across - aside, heading

    def command(
        self, sensed: Sensed, action: np.ndarray, speed: float, resting: bool
    ) -> tuple[None, dict[str, JointTarget]]:
        angles = actions.joint_targets(self.legs, action, self._phase, self._stride, self._space)
        targets = np.minimum(np.maximum(self._zero + self._sign * angles, self._lower), self._upper).tolist()
        self._phase, self._stride = gait.tick(self._phase, self._stride, resting)
        self._last = sensed
        return None, {
            m.name: JointTarget(target, m.kp, m.kd) for m, target in zip(self._robot.motors, targets, strict=True)
        }
