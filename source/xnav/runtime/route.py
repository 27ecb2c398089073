"""Keeps the place in a list of waypoints."""

import math

import numpy as np
from numpy.typing import ArrayLike

from xnav.contract.goal import GOAL_RADIUS_M
from xnav.errors import XNavError
from xnav.runtime.readings import finite

MAX_WAYPOINTS = 10_000


def waypoints(goal: ArrayLike) -> np.ndarray:
    """`[n, 2]`, from one goal or a list of them."""
    many = isinstance(goal, (list, tuple, np.ndarray)) and np.iterable(goal) and any(map(np.iterable, goal[:1]))
    if many and len(goal) > MAX_WAYPOINTS:  # type: ignore[arg-type]
        raise XNavError(f"goal holds more than the limit of {MAX_WAYPOINTS:,} waypoints")
    return finite("goal", goal, -1, 2) if many else finite("goal", goal, 2)[None]


class Route:
    def __init__(self) -> None:
        self._points, self._next = np.zeros((0, 2)), 0

    def follow(self, points: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, bool]:
        """The waypoint to head for, and whether it is the last. A list that differs from the last one starts afresh."""
        if not np.array_equal(points, self._points):
            self._points, self._next = points.copy(), 0
        last = len(points) - 1
        while self._next < last and math.dist(position, points[self._next]) < GOAL_RADIUS_M:
            self._next += 1
        return points[self._next], self._next == last
