"""The navigation task for a batch of robots, on any physics back end.

A step is `act`, then the simulator's own step, then `settle` and `observe`. Resets are masked, so that a step never
waits for the GPU. In training there, each of the three is one compiled graph.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

from xnav import compiling
from xnav.contract import gait, goal, steering
from xnav.contract.actions import ACTION_LIMIT
from xnav.contract.frames import gravity_of, length, rotate, yaw_of
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.outcome import FALLEN_TILT_RAD, Outcome
from xnav.contract.signals import PAST_ACTIONS
from xnav.seeds import Draw, Stream, generator
from xnav.sim.geometry import Surveyor
from xnav.sim.physics import Physics, Scene, State
from xnav.tasks import reward
from xnav.tasks.fleet import Fleet
from xnav.tasks.missions import Curriculum, Mission, Missions, on_rough, uniform
from xnav.tasks.placement import standing
from xnav.tasks.senses import SIGNALS, Senses, signal_groups
from xnav.tasks.settings import TaskSettings
from xnav.tasks.tally import Tally
from xnav.worlds.ground import Ground, draw_ground
from xnav.worlds.layout import FLOOR_M

TOUCH_M = 0.01
"""A gap this small is a collision. It covers what a limb can graze between two control steps."""
_OFF_FLOOR_M = FLOOR_M / 2 + 1
_BLOWN_UP = 1e3
_SERVO_LAG_S = 0.03
P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Transition:
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    outcome: Tensor
    """An `Outcome` for each robot."""
    pose: Tensor
    """`[N, 3]`: x, y and yaw after the step, before any reset."""


class NavTask:
    fleet: Fleet
    num_envs: int
    num_actions: int
    mission: Mission
    actions: Tensor
    """`[N, PAST_ACTIONS, actions]`, newest first."""
    phase: Tensor
    stride: Tensor
    goal: Tensor
    """`[N, 2]`, in the level frame."""

    def __init__(
        self,
        settings: TaskSettings,
        fleet: Fleet,
        missions: Missions,
        ground: Ground | None,
        rough: np.ndarray,
        rewarded: bool = True,
    ) -> None:
        """A task that is not `rewarded` is for evaluation or distillation: its reward is zero, and it keeps no log.

        Nor is it compiled, which would take longer than it saves, and change the noise that a seed draws.
        """
        self.rewarded = rewarded
        self.settings, self.fleet, self.missions, self.surroundings = settings, fleet, missions, missions.surroundings
        self.scene = Scene(fleet.bodies, ground, rough, settings.physics_dt, settings.substeps)
        self.device, self.groups = self.surroundings.device, signal_groups(settings)
        self.num_envs, self.num_actions = fleet.stance.shape
        self._surveyor, self._tally = Surveyor(fleet.bodies, self.surroundings), Tally()
        scan = settings.observations
        sides = (torch.linspace(-size / 2, size / 2, scan.height_points) for size in (scan.x_scan, scan.y_scan))
        self.height_grid = torch.cartesian_prod(*sides).to(self.device)

        zeros = torch.zeros(self.num_envs, device=self.device)
        self.steps = self._held = zeros.long()
        self.phase = self.stride = self._push_in_s = zeros
        self.resting = self._arrived = self._succeeded = zeros.bool()
        self.actions = zeros.new_zeros(self.num_envs, PAST_ACTIONS, self.num_actions)
        self._queue = zeros.new_zeros(self.num_envs, fleet.max_delay + 1, self.num_actions)
        self._targets = fleet.stance
        self.idle = np.zeros(self.num_envs, dtype=bool)
        """Robots that nobody is watching, which a back end may leave where they are."""
        self.mission = missions.next(~self.resting, zeros + settings.curriculum.sigma_close)
        self.surroundings.enter(~self.resting, self.mission.course, self.mission.origin)
        self.state = standing(fleet, self.surroundings, self.mission)
        self._restart(~self.resting)
        self.survey = self._surveyor(self.state)
        self._show_route()

        fuses = rewarded and compiling.backend(self.device) is not None

        def fused(function: Callable[P, R]) -> Callable[P, R]:
            # Isaac Lab's trainer steps in inference mode, in which torch cannot compile code that holds NumPy arrays.
            outside = torch.inference_mode(False)
            return outside(torch.no_grad()(compiling.compiled(function, self.device))) if fuses else function

        self._fused_act, self._fused_settle = fused(self._act), fused(self._settle)
        self._fused_observe = fused(self._observe)
        # Asking whether any episode ended would wait for a GPU. On a CPU it saves most resets of a small batch.
        self._always_resets = fuses or self.device.type != "cpu"

    @classmethod
    def for_training(
        cls, settings: TaskSettings, num_envs: int, seed: int, device: str, part: int = 0, rewarded: bool = True
    ) -> "NavTask":
        """Each `part` of a seed has its own bodies, ground and courses."""
        signal_groups(settings)  # Refuses unknown signals before the slow part.
        rng = {draw: generator(Stream.TRAINING, seed, draw, part) for draw in Draw}
        torch.manual_seed(int(rng[Draw.NOISE].integers(2**62)))
        bodies = settings.training_bodies(num_envs, seed, part)
        rough = on_rough(settings.curriculum, num_envs)
        ground = draw_ground(rng[Draw.GROUND]) if rough.any() else None
        fleet = Fleet(bodies, settings.randomization, settings.wide, rng[Draw.PHYSICS], device)
        curriculum = Curriculum(settings.curriculum, settings.wide, bodies, ground, rng[Draw.EPISODES], device)
        return cls(settings, fleet, curriculum, ground, rough, rewarded)

    def attach(self, physics: Physics) -> None:
        self._physics = physics
        physics.write(self.state, torch.ones_like(self.resting))

    @property
    def physics(self) -> Physics:
        return self._physics

    def reset_all(self) -> None:
        everyone = torch.ones_like(self.resting)
        self._reset(everyone, torch.full_like(self.phase, self.settings.curriculum.sigma_close))
        self._show_route()
        self._physics.write(self.state, everyone)

    def act(self, actions: Tensor) -> None:
        self._fused_act(actions)
        self._physics.command(self._targets)

    def settle(self) -> Transition:
        step, moved, sums = self._fused_settle(self._physics.read())
        self._physics.write(self.state, moved)
        if sums is not None:
            self._tally.add(sums, self.num_envs)
        return step

    def observe(self) -> dict[str, Tensor]:
        return self._fused_observe()

    def _act(self, actions: Tensor) -> None:
        actions = actions.nan_to_num().clamp(-ACTION_LIMIT, ACTION_LIMIT)
        self.actions = torch.cat([actions[:, None], self.actions[:, :-1]], 1)
        speed = self.mission.speed * ~self.resting
        targets = self.fleet.targets(actions, self.phase, self.stride, speed, self.settings.actions)
        self._queue = torch.cat([targets[:, None], self._queue[:, :-1]], 1)
        self._targets = torch.take_along_dim(self._queue, self.fleet.delay[:, None, None], 1)[:, 0]
        self.phase, self.stride = gait.tick(self.phase, self.stride, self.resting)

    def _settle(self, state: State) -> tuple[Transition, Tensor, Tensor | None]:
        """The step's result, the robots whose state it changed, and its row of the tally."""
        # The reward is for following the route that the policy was shown, before this step.
        shown = self.route_bearing if self.rewarded else None
        joint_velocity, self.state = self.state.joint_velocity, state
        numbers = torch.cat([getattr(state, field.name) for field in fields(state)[:-1]], 1)
        diverged = ~(numbers.abs().amax(1) < _BLOWN_UP)
        self.steps = self.steps + 1
        self.pose = self._pose()
        self.surroundings.move_people(self.pose, self.fleet.footprint)
        self.survey = self._surveyor(self.state)
        self._aim()
        distance, collided, gravity = length(self.goal), self.survey.obstacle_gap < TOUCH_M, gravity_of(self.state.quat)
        fell = (self.survey.ground_gap < 0) | (-gravity[:, 2] < math.cos(FALLEN_TILT_RAD))
        fell |= self.pose[:, :2].abs().amax(1) > _OFF_FLOOR_M
        self._held = goal.held_steps(self._held, distance, length(self.state.velocity[:, :2]))
        self._succeeded = self._succeeded | (self._held >= goal.HOLD_STEPS)

        failed, out_of_time = diverged | collided | fell, self.time_left < CONTROL_DT_S / 2
        ended = failed | out_of_time | (self._succeeded & ~self.mission.stays)
        outcome = torch.where(self._succeeded, Outcome.SUCCESS, Outcome.TIMEOUT)
        for cause, label in ((fell, Outcome.FALL), (collided, Outcome.COLLISION), (diverged, Outcome.DIVERGED)):
            outcome = torch.where(cause, label, outcome)
        terminated = failed | (out_of_time & self.settings.curriculum.end_is_final)
        outcome, total, sums = outcome * ended, torch.zeros_like(distance), None
        if shown is not None:
            motion, stride = self._motion(shown, collided, failed), self._stride(joint_velocity, gravity)
            total, terms = reward.reward(self.settings.reward, motion, stride)
            sums = self._tally.row(terms | {"total": total}, outcome)
        step = Transition(torch.where(diverged, 0, total), terminated, ended & ~terminated, outcome, self.pose)

        pushed = self._push()
        if self._always_resets or ended.any():
            self._reset(ended, distance)
        self._show_route()
        return step, ended | pushed, sums

    def _observe(self) -> dict[str, Tensor]:
        senses = Senses(self)
        return {group: self.read(senses, group) for group in self.groups}

    def read(self, senses: Senses, group: str) -> Tensor:
        return torch.cat([SIGNALS[name].read(senses) for name in self.groups[group]], 1)

    def drain_log(self) -> dict[str, float]:
        """Each reward term's mean and each outcome's count since the last call."""
        return self._tally.drain()

    @cached_property
    def signal_sizes(self) -> dict[str, dict[str, int]]:
        senses = Senses(self)
        return {g: {name: SIGNALS[name].read(senses).shape[1] for name in names} for g, names in self.groups.items()}

    @property
    def observation_sizes(self) -> dict[str, int]:
        return {group: sum(sizes.values()) for group, sizes in self.signal_sizes.items()}

    @property
    def route_length(self) -> Tensor:
        return self._find_route()[0]

    @property
    def route_bearing(self) -> Tensor:
        return self._find_route()[1]

    @property
    def time_left(self) -> Tensor:
        return self.mission.limit_s - self.steps * CONTROL_DT_S

    @property
    def foot_force(self) -> Tensor:
        """Scaled to a robot of 15 kg."""
        assert self.fleet.legs is not None
        return self.state.contact_force * (15 / self.fleet.legs.mass[:, None])

    def _pose(self) -> Tensor:
        return torch.cat([self.state.position[:, :2] - self.surroundings.origin, yaw_of(self.state.quat)[:, None]], 1)

    def _aim(self) -> None:
        """Finds the goal, and whether and how fast to go."""
        self.goal = rotate(self.surroundings.goal - self.pose[:, :2], -self.pose[:, 2])
        distance, time = length(self.goal), self.steps * CONTROL_DT_S
        self._arrived = goal.arrived(distance, self._arrived)
        self.resting = self._arrived | ((time > self.mission.halt_s[:, 0]) & (time < self.mission.halt_s[:, 1]))
        self.pace = goal.pace(self.mission.speed, distance, self.resting)
        self._route: tuple[Tensor, Tensor] | None = None

    def _show_route(self) -> None:
        """The reward always needs the route. Finding it now leaves every step the same state to start from."""
        if self.rewarded:
            self._find_route()

    def _find_route(self) -> tuple[Tensor, Tensor]:
        if self._route is None:
            costs = self.surroundings.route_costs(self.pose, self.fleet.footprint.berth)
            self._route = costs.amin(1), steering.best_bearing(steering.with_turning(costs))
        return self._route

    def _motion(self, route_bearing: Tensor, collided: Tensor, failed: Tensor) -> reward.Motion:
        velocity = self.state.velocity
        return reward.Motion(
            goal=self.goal,
            route_bearing=route_bearing,
            speed=self.mission.speed,
            pace=self.pace,
            velocity=torch.cat([rotate(velocity[:, :2], -self.pose[:, 2]), velocity[:, 2:]], 1),
            spin=self.state.spin,
            time_left=self.time_left,
            collided=collided,
            failed=failed,
            obstacle_gap=self.survey.obstacle_gap,
            actions=self.actions,
        )

    def _stride(self, last_joint_velocity: Tensor, gravity: Tensor) -> reward.Stride | None:
        fleet, state = self.fleet, self.state
        if fleet.legs is None:
            return None
        torque = fleet.kp * (self._targets - state.joint_position) - fleet.kd * state.joint_velocity
        # The feet follow the clock as late as the motors follow the policy.
        felt_phase = self.phase - gait.TROT_HZ * ((fleet.delay + 1) * CONTROL_DT_S + _SERVO_LAG_S)
        height = state.position[:, 2] - self.surroundings.heights(self.pose[:, None, :2])[:, 0]
        return reward.Stride(
            deviation=state.joint_position - fleet.stance,
            joint_acceleration=(state.joint_velocity - last_joint_velocity) / CONTROL_DT_S,
            torque=torque.clamp(-fleet.effort, fleet.effort) / fleet.legs.load[:, None],
            foot_force=self.foot_force,
            foot_velocity=self.survey.foot_velocity,
            foot_lift=self.survey.foot_lift,
            should_touch=1 - (2 * gait.swing(felt_phase, self.stride)).clamp(0, 1),
            gravity=gravity,
            crouch=1 - height / fleet.height,
        )

    def _push(self) -> Tensor:
        table = self.settings.randomization
        pushed = self._push_in_s <= 0
        self._push_in_s = torch.where(pushed, self._draw(table.push_interval), self._push_in_s - CONTROL_DT_S)
        velocity, kick = self.state.velocity, self._draw(table.push_speed, 2) * pushed[:, None]
        self.state.velocity = torch.cat([velocity[:, :2] + kick, velocity[:, 2:]], 1)
        return pushed

    def _draw(self, bounds: tuple[float, float], *shape: int) -> Tensor:
        return uniform(bounds, self.num_envs, *shape, device=self.device)

    def _reset(self, mask: Tensor, goal_distance: Tensor) -> None:
        self.mission = self.missions.next(mask, goal_distance).where(mask, self.mission)
        self.surroundings.enter(mask, self.mission.course, self.mission.origin)
        fresh = standing(self.fleet, self.surroundings, self.mission)
        pairs = ((getattr(fresh, field.name), getattr(self.state, field.name)) for field in fields(fresh))
        self.state = State(*(torch.where(mask[:, None], new, old) for new, old in pairs))
        self._restart(mask)

    def _restart(self, mask: Tensor) -> None:
        keep = ~mask
        self.steps, self._held, self.stride = self.steps * keep, self._held * keep, self.stride * keep
        self._arrived, self._succeeded = self._arrived & keep, self._succeeded & keep
        self.actions = self.actions * keep[:, None, None]
        self._queue = torch.where(mask[:, None, None], self.fleet.stance[:, None], self._queue)
        self._push_in_s = torch.where(mask, self._draw(self.settings.randomization.push_interval), self._push_in_s)
        self.pose = self._pose()
        self._aim()
