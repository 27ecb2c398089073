"""Odometry from the feet that carry weight, which owes nothing to how well a policy estimates its own speed."""

import numpy as np

from xnav.contract import gait
from xnav.contract.embodiment import JOINTS
from xnav.contract.frames import gravity_of
from xnav.runtime.go2.messages import State
from xnav.runtime.go2.robot import GO2, SLOTS
from xnav.runtime.go2.route import compose

_ORDER = [SLOTS.index(name) for name in JOINTS]
_COAST_S = 0.2
_SWING_NM, _STANCE_NM = 4.0, 8.0
"""A knee that pushes less than the first carries nothing. Half the robot's weight takes more than the second."""


class LegOdometry:
    def __init__(self) -> None:
        assert GO2.legs
        self._legs = legs = GO2.legs
        self._hips = np.stack([legs.hip_x * np.array([1, 1, -1, -1]), legs.hip_y * legs.side, np.zeros(4)], 1)
        self._last: tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None = None
        self._shift, self._loaded_at = np.zeros(2), -np.inf
        self.pose = np.zeros(3)

    def pause(self) -> None:
        """The next state does not follow on from the last."""
        self._last = None

    def update(self, now: float, state: State, guess: np.ndarray) -> np.ndarray:
        """`guess` is the step's motion by other odometry. Its turn is kept, and its shift if no foot is loaded."""
        angles = state.position[_ORDER]
        feet = self._hips + gait.feet(self._legs, angles, angles)[0]
        # How far each foot is turned against the trunk, about x and y.
        turned = np.stack([angles[0::3], angles[1::3] + angles[2::3], np.zeros(4)], 1)
        load = ((state.torque[_ORDER][2::3] - _SWING_NM) / (_STANCE_NM - _SWING_NM)).clip(0, 1)
        last, self._last = self._last, (now, feet, turned, load, state.gyro)
        # Between one pair of feet and the next, the trunk coasts.
        shift = self._shift if now - self._loaded_at < _COAST_S else guess[:2]
        if last and (weights := load * last[3]).any():
            then, feet_then, turned_then, _, gyro_then = last
            turn, up = (now - then) * (state.gyro + gyro_then) / 2, -gravity_of(state.orientation)
            # A round foot rolls as its leg leans, which adds a fifteenth to a stride.
            rolled = self._legs.foot_radius * np.cross(turn + turned - turned_then, up)
            moved = weights @ (rolled - (feet - feet_then) - np.cross(turn, (feet + feet_then) / 2)) / weights.sum()
            shift = shift + min(weights.sum(), 1) * ((moved - (moved @ up) * up)[:2] - shift)
            self._shift, self._loaded_at = shift, now
        half_turn = np.array([0, 0, guess[2] / 2])
        self.pose = compose(compose(self.pose, half_turn), half_turn + np.array([*shift, 0]))
        return self.pose
