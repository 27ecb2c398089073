"""Judges a run by the simulator's truth, from the first step until the robot is told to lie down."""

import math
from dataclasses import dataclass, field

import numpy as np

from xnav.contract.goal import CONTROL_DT_S, GOAL_RADIUS_M, HOLD_STEPS, held_steps
from xnav.contract.outcome import Outcome
from xnav.runtime.go2.messages import BY_POLICY, Phase
from xnav.runtime.go2.route import compose, invert
from xnav.sim.go2.body import Body
from xnav.sim.go2.scenario import Scenario

_PATH_EVERY_STEPS = 10
_LINGER_S = 2.5
"""How long a robot that says it has arrived is given to come to rest."""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    final_error_m: float
    collided: bool
    fell: bool
    """A robot that damps on its feet falls too."""
    seconds: float
    path: np.ndarray
    """`[n, 3]`: x, y and yaw at 5 Hz, and at the policy's last step."""
    commands: dict[str, int] = field(default_factory=dict)
    """How many of each kind the robot received."""

    @property
    def walked_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.path[:, :2], axis=0), axis=1).sum())

    @property
    def displacement(self) -> np.ndarray:
        """What perfect odometry would say."""
        return compose(invert(self.path[0]), self.path[-1])


class Referee:
    def __init__(self, scenario: Scenario, body: Body) -> None:
        self._scenario, self._body = scenario, body
        self._path, self._last = [body.pose], body.pose
        self._steps = self._held = 0
        self._started_at = self._arrived_at = self._succeeded_at = math.inf
        self._failure: Outcome | None = None
        self._collided = self._fell = self._lain = self.done = False

    def walked_s(self, now: float) -> float | None:
        return now - self._started_at if now >= self._started_at else None

    def begin(self, now: float, phase: Phase) -> None:
        if phase == Phase.NAVIGATING and self._started_at > now:
            self._started_at, self._path = now, [self._body.pose]
            self._body.forget_lying()
        self._lain |= phase == Phase.LYING_DOWN

    def touch(self, now: float) -> None:
        if now > self._started_at:
            self._collided |= self._body.collided
            self._fell |= (self._body.fallen or self._body.diverged) and not self._lain
        self._failure = self._failure or (Outcome.COLLISION if self._collided else Outcome.FALL if self._fell else None)

    def watch(self, now: float, phase: Phase, arrived: bool) -> None:
        walked = self.walked_s(now)
        if walked is None or phase not in BY_POLICY or walked < (self._steps + 1) * CONTROL_DT_S - 1e-9:
            return
        self._steps, self._last = self._steps + 1, self._body.pose
        if self._steps % _PATH_EVERY_STEPS == 0:
            self._path.append(self._last)
        self._held = held_steps(self._held, self._error(), math.hypot(*self._body.velocity[:2]))
        if self._held >= HOLD_STEPS and walked <= self._scenario.limit_s:
            self._succeeded_at = min(self._succeeded_at, now)
        if arrived:
            self._arrived_at = min(self._arrived_at, now)
        rested = arrived and (self._held >= HOLD_STEPS or now > self._arrived_at + _LINGER_S)
        self.done |= rested or self._failure is not None or walked > self._scenario.limit_s

    def verdict(self, commands: dict[str, int]) -> Verdict:
        error = self._error()
        there = self._succeeded_at < math.inf and error <= GOAL_RADIUS_M
        outcome = self._failure or (Outcome.SUCCESS if there else Outcome.TIMEOUT)
        path = np.array([*self._path, self._last])
        return Verdict(outcome, error, self._collided, self._fell, self._steps * CONTROL_DT_S, path, commands)

    def _error(self) -> float:
        return math.dist(self._body.pose[:2], self._scenario.goal)
