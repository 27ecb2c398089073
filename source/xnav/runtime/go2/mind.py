"""Answers each of the driver's observations, with the same `Navigator` as every other robot's."""

from dataclasses import dataclass

import numpy as np

from xnav.runtime.go2 import guards
from xnav.runtime.go2.messages import BY_POLICY, Answer, Observation, Order, Phase
from xnav.runtime.go2.robot import GO2, GO2_ON_ITS_OWN_GAIT, SLOTS, STANCE
from xnav.runtime.go2.route import Route
from xnav.runtime.go2.scanner import Scanner
from xnav.runtime.go2.sensors import Sensors
from xnav.runtime.navigator import Command, Navigator, Status
from xnav.runtime.policy import Policy
from xnav.runtime.readings import LegReadings, Odometry
from xnav.runtime.scans import LaserScan


@dataclass(frozen=True)
class Step:
    """One call of the navigator."""

    reset: bool
    scan: LaserScan | None
    goal: np.ndarray | None
    command: Command


def make_navigator(mode: str, policy: Policy, speed: float) -> Navigator:
    navigator = Navigator(GO2_ON_ITS_OWN_GAIT if mode == "sport" else GO2, policy, speed)
    # The first inference is slow enough to count as a stall.
    navigator.step(readings_of(STANCE, 0 * STANCE, np.eye(4)[3], np.zeros(3), (0.0,) * 5, mode), None, None)
    navigator.reset()
    return navigator


def readings_of(
    position: np.ndarray,
    velocity: np.ndarray,
    orientation: np.ndarray,
    gyro: np.ndarray,
    odometry: tuple[float, ...] | None,
    mode: str,
) -> LegReadings | Odometry:
    if mode == "sport":
        assert odometry
        return Odometry(*odometry)
    angles, speeds = (dict(zip(SLOTS, values, strict=True)) for values in (position, velocity))
    return LegReadings(angles, speeds, orientation, gyro)


def joint_array(command: Command) -> np.ndarray | None:
    return np.array([command.joints[name] for name in SLOTS]).T if command.joints else None


class Mind:
    def __init__(self, navigator: Navigator, mode: str, sensors: Sensors, route: Route) -> None:
        self._navigator, self._mode, self._sensors, self.route = navigator, mode, sensors, route
        self._scanner = Scanner(sensors.options.mount, needs_floor=not sensors.options.depth_topic)
        self._scan: LaserScan | None = None
        self.step: Step | None = None
        """The last observation's, if the policy was running."""

    def answer(self, seen: Observation, orders: tuple[Order, ...]) -> Answer:
        state, scanner, route = seen.state, self._scanner, self.route
        points, outside = self._sensors.points(seen.due), self._sensors.pose(seen.due)
        # The driver damps on such a state, and names the cause better than the navigator would.
        usable = guards.state_fault(state, 0) is None
        if points is not None and usable:
            self._scan = scanner.add(seen.time, points, state.orientation, route.odometry) or self._scan
        if not usable or seen.phase not in BY_POLICY:
            self.step = None
            return Answer(seen.time, scanner.count, scanner.blind(seen.time), route.finished, orders=orders)

        reset = self.step is None
        if reset:
            self._navigator.reset()
            scanner.forget()
            route.rebase(np.array(seen.odometry[:3] if seen.odometry else np.zeros(3)))
        scan, self._scan = self._scan, None
        goal = route.goal_by_odometry if seen.phase == Phase.NAVIGATING else None
        readings = readings_of(state.position, state.velocity, state.orientation, state.gyro, seen.odometry, self._mode)
        command = self._navigator.step(readings, scan, goal)
        self.step = Step(reset, scan, goal, command)
        route.move(np.array(command.pose), outside)
        if goal is not None and command.status == Status.ARRIVED and not route.finished:
            route.reached += 1
        blind = scanner.blind(seen.time)
        return Answer(seen.time, scanner.count, blind, route.finished, joint_array(command), command.twist, orders)
