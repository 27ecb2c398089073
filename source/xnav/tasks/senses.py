"""The signals that an expert and its critic may read, each made only when asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from xnav.contract import signals
from xnav.contract.frames import gravity_of, length, rotate, to_base
from xnav.errors import XNavError
from xnav.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from xnav.tasks.task import NavTask

_NEAR_M = 2.0


def noisy(values: Tensor, half_width: float | Tensor) -> Tensor:
    return values + half_width * torch.empty_like(values).uniform_(-1, 1)


@dataclass
class Senses:
    """One step's readings, with their noise. A student that reads these sees the same noise as its expert."""

    task: "NavTask"
    timeless: bool = False
    """Holds the time left fixed, for an expert that labels or is scored."""
    route_bearing: Tensor | None = None
    """Replaces the route's bearing."""
    seen_ranges: Tensor | None = None
    """Replaces the all-round scan."""

    @cached_property
    def attitude(self) -> Tensor:
        state, noise = self.task.state, self.task.settings.randomization
        gravity = noisy(gravity_of(state.quat), noise.gravity_noise)
        return signals.attitude(gravity, noisy(state.spin, noise.angular_velocity_noise))

    @cached_property
    def velocity(self) -> Tensor:
        state = self.task.state
        return 2 * noisy(to_base(state.quat, state.velocity), self.task.settings.randomization.linear_velocity_noise)

    @cached_property
    def odometry(self) -> Tensor:
        return signals.odometry(self.velocity[:, 0] / 2, self.attitude[:, 4] * 2)

    @cached_property
    def legs(self) -> Tensor:
        task, noise = self.task, self.task.settings.randomization
        assert task.fleet.legs is not None
        angles = noisy(task.state.joint_position, noise.joint_position_noise)
        speeds = noisy(task.state.joint_velocity, noise.joint_velocity_noise)
        return signals.leg_state(task.fleet.legs, angles, speeds, task.settings.actions)

    def ranges(self, reach: float) -> Tensor:
        pose = self.task.pose
        if self.seen_ranges is not None:
            return self.seen_ranges.clamp(max=reach)
        ranges = self.task.surroundings.scan(pose, torch.full_like(pose[:, 0], math.tau), signals.BEARINGS, reach)
        return noisy(ranges, self.task.fleet.ray_noise)

    @property
    def rhythm(self) -> Tensor:
        """The clock times the wanted and the actual velocity. A stride is nearly linear in these."""
        cos, turn, forward, sideways, _ = self.route.unbind(1)
        ahead = cos.clamp(min=0)
        motion = torch.stack([forward * ahead, sideways * ahead, turn, *self.velocity[:, :2].unbind(1)], 1)
        return (signals.clock(self.task.phase, self.task.stride)[:, :2, None] * motion[:, None]).flatten(1)

    @cached_property
    def route(self) -> Tensor:
        task = self.task
        bearing = task.route_bearing if self.route_bearing is None else self.route_bearing
        return signals.route(bearing, task.pace)

    @property
    def heights(self) -> Tensor:
        """How far the ground round the robot lies above where its feet would stand."""
        task = self.task
        points = task.pose[:, None, :2] + rotate(task.height_grid, task.pose[:, 2:])
        floor = task.state.position[:, 2] - task.fleet.height
        return 5 * (task.surroundings.heights(points) - floor[:, None])

    @property
    def build(self) -> Tensor:
        assert self.task.fleet.legs is not None
        return signals.build(self.task.fleet.legs)

    @property
    def time_left(self) -> Tensor:
        fixed = torch.full_like(self.task.pace, self.task.settings.curriculum.episode_s / 2)
        return fixed if self.timeless else self.task.time_left

    @property
    def situation(self) -> Tensor:
        task = self.task
        values = (task.route_length.clamp(max=12) / 4, length(task.goal).clamp(max=1), 5 * task.survey.obstacle_gap)
        return torch.stack([*values, task.mission.speed, task.resting.float()], -1)


@dataclass(frozen=True)
class Signal:
    meaning: str
    read: Callable[[Senses], Tensor]
    kinds: tuple[str, ...] = ("quadruped", "wheeled")


_LEGGED = ("quadruped",)
SIGNALS = {
    "attitude": Signal("tilt and gyro", lambda s: s.attitude, _LEGGED),
    "velocity": Signal("2 x base velocity, m/s", lambda s: s.velocity, _LEGGED),
    "odometry": Signal("2 x forward m/s, 0.5 x turning rad/s", lambda s: s.odometry, ("wheeled",)),
    "legs": Signal("feet or joints, and their speeds", lambda s: s.legs, _LEGGED),
    "actions": Signal("the last three, newest first", lambda s: s.task.actions.flatten(1)),
    "clock": Signal(
        "the gait's sine, cosine and stride", lambda s: signals.clock(s.task.phase, s.task.stride), _LEGGED
    ),
    "rhythm": Signal("clock times motion", lambda s: s.rhythm, _LEGGED),
    "goal": Signal("metres, within 1 m", lambda s: signals.goal(s.task.goal, signals.GOAL_HORIZON_M)),
    "far_goal": Signal("within 8 m", lambda s: 3 * signals.goal(s.task.goal, signals.SCAN_RANGE_M)),
    "speed": Signal("reference, m/s", lambda s: s.task.mission.speed[:, None]),
    "route": Signal("the way to go, and the pace", lambda s: s.route),
    "proximity": Signal("16 sectors", lambda s: signals.proximity(s.task.fleet.footprint, s.ranges(_NEAR_M))),
    "scan": Signal("128 bearings", lambda s: signals.nearness(s.ranges(signals.SCAN_RANGE_M))),
    "outline": Signal("the footprint", lambda s: signals.outline(s.task.fleet.footprint)),
    "build": Signal("leg sizes and mass", lambda s: s.build, _LEGGED),
    "heights": Signal("5 x metres of ground", lambda s: s.heights, _LEGGED),
    "contacts": Signal("foot forces", lambda s: (s.task.foot_force / 75).clamp(max=2), _LEGGED),
    "physics": Signal("delay, friction, payload, motors", lambda s: s.task.fleet.physics),
    "situation": Signal("distances to goal and obstacles", lambda s: s.situation),
    "time_left": Signal("seconds / 4 - 1", lambda s: s.time_left[:, None] / 4 - 1),
}


def signal_groups(settings: TaskSettings) -> dict[str, list[str]]:
    """The signals of each observation group, without those that this kind of robot lacks."""
    groups = {"policy": settings.observations.policy, "critic": settings.observations.critic}
    for group, names in groups.items():
        if unknown := [name for name in names if name not in SIGNALS]:
            raise XNavError(
                f"env.observations.{group}: unknown signal '{unknown[0]}'; choose from {', '.join(SIGNALS)}"
            )
        groups[group] = [name for name in names if settings.robot.kind in SIGNALS[name].kinds]
        if not groups[group]:
            raise XNavError(f"env.observations.{group} names no signal that a {settings.robot.kind} robot has")
    return groups
