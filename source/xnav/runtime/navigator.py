"""The general policy on one robot: readings, a scan and a goal in, a command out."""

import math
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from numpy.typing import ArrayLike

from xnav.contract import goal as goals
from xnav.contract.embodiment import Footprint
from xnav.contract.frames import rotate
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.pilot import Pilot
from xnav.contract.robot import Robot
from xnav.errors import XNavError
from xnav.robots.urdf import OverrideSource, read_robot
from xnav.runtime import safety
from xnav.runtime.drives import JointTarget, LegDrive, Twist, WheelDrive
from xnav.runtime.lookout import Lookout
from xnav.runtime.planner import Planner
from xnav.runtime.policy import OneRobot, Policy
from xnav.runtime.progress import Progress
from xnav.runtime.readings import LegReadings, Odometry, finite
from xnav.runtime.route import Route, waypoints
from xnav.runtime.scans import Scan, to_sweep

_DEFAULT_SPEED_M_S = 0.5
_FASTEST_M_S = 2.0
"""No policy trains on more, and the stop would need a longer view than some sensors have."""
_SAME_GOAL_M = 0.1


class Status(str, Enum):
    MOVING = "moving"
    ARRIVED = "arrived"
    BLOCKED = "blocked"
    """Halted by the safety stop or for want of a scan ahead, or getting nowhere. It goes on by itself when it can."""


@dataclass(frozen=True)
class Command:
    status: Status
    twist: Twist | None
    """For a wheeled base."""
    joints: dict[str, JointTarget]
    """For a quadruped, by the joints' own names."""
    pose: tuple[float, float, float]
    """x, y and yaw of the robot in the goal's frame: as it reported them, or by the policy's odometry."""
    bearing: float
    """The way that the policy means to go, in radians to the left of straight ahead."""


class Navigator:
    """Call `step` every 20 ms."""

    def __init__(
        self,
        robot: Robot | str | Path,
        policy: str | Path | Policy = "general",
        speed: float | None = None,
        safety_stop: bool = True,
        planner: bool = False,
        override: OverrideSource = None,
    ) -> None:
        """`robot` may be a URDF's path or a built-in robot's name, which `override` then corrects."""
        if not isinstance(robot, Robot):
            robot = read_robot(robot, override).robot
        elif override is not None:
            raise XNavError("an override goes with a URDF's path or a robot's name, not with a Robot")
        self.robot, self.safety_stop, self._plans = robot, safety_stop, planner
        self.policy = policy if isinstance(policy, Policy) else Policy(policy)
        self.policy.require(legged=robot.legs is not None)
        self.speed = _DEFAULT_SPEED_M_S if speed is None else speed
        outline = robot.footprint
        self._footprint = Footprint(float(outline.front), float(outline.rear), float(outline.half_width))
        self._infer = OneRobot(self.policy)
        self.reset()

    @property
    def speed(self) -> float:
        """The reference speed in m/s. It may be changed on the way, and is capped at 2 and the robot's top speed."""
        return self._speed

    @speed.setter
    def speed(self, value: float) -> None:
        if not finite("speed", value) > 0:
            raise XNavError(f"speed must be above zero, not {value}; to stand still, give no goal")
        self._speed = min(float(value), float(self.robot.top_speed), _FASTEST_M_S)

    def reset(self) -> None:
        """Forgets the past and zeroes the odometry, as after the robot is carried elsewhere."""
        manifest, robot = self.policy.manifest, self.robot
        self._drive = LegDrive(robot, manifest.action_space) if robot.legs else WheelDrive(robot)
        self._pilot = Pilot(self._footprint, self._drive.legs, manifest.history, manifest.chunk)
        self._route, self._planner = Route(), Planner(robot.footprint) if self._plans else None
        self._lookout, self._progress = Lookout(robot), Progress(self._plans)
        self._reached: list[float] | None = None
        """The goal that the robot stands at."""

    def step(self, readings: LegReadings | Odometry, scan: Scan | None, goal: ArrayLike | None) -> Command:
        """`scan` is None when there is no new one. `goal` is x and y in the frame of `Command.pose`, or None to stand.

        A goal `[n, 2]` is a list of waypoints: give the same list at each step, and the robot stops at its end.
        Bad input raises `XNavError` and changes nothing.
        """
        pilot, drive = self._pilot, self._drive
        sensed = drive.sense(readings, pilot.velocity)
        sweep = None if scan is None else to_sweep(scan, self.robot, sensed.tilt)
        position = sensed.base[:2]
        target, last = (position, True) if goal is None else self._route.follow(waypoints(goal), position)

        pilot.memory.update(sensed.base, CONTROL_DT_S, sweep)
        self._lookout.update(scan, sweep)
        distance = math.hypot(*(target - position).tolist()) if last else math.inf
        done = self._arrive(None if goal is None else target.tolist(), distance)
        via = self._planner.waypoint(sensed.base, sweep, None if goal is None else target) if self._planner else None
        offset = rotate((target if via is None else via) - position, -sensed.base.item(2))
        blind = self._lookout.blind
        errand = safety.Errand(offset, distance, self._lookout.limit(self._speed), done or blind)
        decision = safety.decide(pilot, self._infer, sensed.parts, errand, sensed.forward, self.safety_stop)
        twist, joints = drive.command(sensed, decision.action, decision.speed, decision.still)

        stuck = self._progress.stalled(position.tolist(), None if done else target.tolist(), self._speed)
        status = Status.ARRIVED if done else Status.BLOCKED if blind or decision.halted or stuck else Status.MOVING
        return Command(status, twist, joints, sensed.root, pilot.bearing)

    def _arrive(self, target: list[float] | None, distance: float) -> bool:
        """Whether there is nowhere to go. A finished route that is withdrawn may be given again."""
        if target is None:
            self._route, self._reached = Route() if self._reached else self._route, None
            return True
        held = self._reached if self._reached and math.dist(target, self._reached) < _SAME_GOAL_M else None
        self._reached = (held or target) if goals.arrived(distance, held is not None) else None
        return self._reached is not None
