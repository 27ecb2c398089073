"""Follows a base's odometry, and notices when it freezes, jumps or stops measuring."""

import math
from typing import Any

import numpy as np

from xnav.contract.frames import wrap
from xnav.contract.goal import CONTROL_DT_S
from xnav.errors import XNavError
from xnav.runtime.drives import Twist
from xnav.runtime.ros.transforms import matrix, planar

STALE_ODOMETRY_S = 0.3
_JUMP_M, _JUMP_RAD = 0.5, 0.7
"""Beyond what the base's speeds explain."""
_COASTING_S = 1.0
"""A base whose odometry is silent is told to stop, so it moves for no longer than this."""
_STILL_M, _STILL_RAD = 0.05, 0.1
_UNMEASURED_M, _UNMEASURED_RAD = 1.0, 2 * math.pi
"""How far a base may be driven while its odometry stands still."""


def stamp_s(message: Any) -> float:
    """Zero from a driver that does not stamp."""
    return float(message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec)


def repeats(message: Any, last: Any) -> bool:
    return last is not None and stamp_s(message) == stamp_s(last) != 0


class Odometer:
    def __init__(self) -> None:
        self.message: Any = None
        self.heard_at = self._placed_at = -math.inf
        self._placed, self._fault = np.eye(4), ""
        self._speeds, self._anchor = Twist(0.0, 0.0), (0.0, 0.0, 0.0)
        self._run = self._turn = 0.0

    def hear(self, message: Any, now: float) -> bool:
        """Returns whether the pose jumped, as it does when the base's driver restarts."""
        if repeats(message, self.message):
            return False
        self.message, self.heard_at = message, now
        try:
            placed, self._fault = matrix(**vars(message.pose.pose)), ""
        except XNavError as error:
            self._fault = f"the odometry's {error}"
            return False
        (x, y, yaw), gap = planar(np.linalg.solve(self._placed, placed)), now - self._placed_at
        speeds = Twist(message.twist.twist.linear.x, message.twist.twist.angular.z)
        run, turn = min(gap, _COASTING_S) * np.fmax(np.abs(speeds), np.abs(self._speeds))
        self._placed, self._placed_at, self._speeds = placed, now, speeds
        return gap < math.inf and (math.hypot(x, y) > _JUMP_M + run or abs(yaw) > _JUMP_RAD + turn)

    def pose(self, now: float) -> np.ndarray:
        """`[4, 4]`: of the message's child frame."""
        if now - self.heard_at > STALE_ODOMETRY_S:
            raise XNavError("no odometry with a new stamp is coming in")
        if self._fault:
            raise XNavError(self._fault)
        return self._placed

    def ignores(self, twist: Twist) -> bool:
        """Takes a step's command. Returns whether those sent should have moved the pose, and have not."""
        x, y, yaw = planar(self._placed)
        if math.dist((x, y), self._anchor[:2]) > _STILL_M:
            self._anchor, self._run, self._turn = (x, y, yaw), 0.0, 0.0
        elif abs(wrap(yaw - self._anchor[2])) > _STILL_RAD:
            # A gyro goes on measuring when the encoders have died.
            self._anchor, self._turn = (*self._anchor[:2], yaw), 0.0
        self._run, self._turn = self._run + CONTROL_DT_S * twist.forward, self._turn + CONTROL_DT_S * twist.turn
        if dead := abs(self._run) > _UNMEASURED_M or abs(self._turn) > _UNMEASURED_RAD:
            self._run = self._turn = 0.0
        return dead
