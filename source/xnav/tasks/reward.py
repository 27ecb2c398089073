"""X-Nav's reward, r_task * exp(c_reg * r_reg): every term of Table A.I, and a few that the `paper` preset zeroes.

A new term is a weight in `RewardSettings` and a line in `task_terms` or `regularizers`. Settings are read where torch
is not loaded, so this module does not import it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveFloat

from xnav.contract.arrays import namespace
from xnav.contract.frames import length

if TYPE_CHECKING:
    from torch import Tensor

    Terms = dict[str, Tensor]

_CLEARANCE_M = 0.2
_STEP_OVER_M = 0.08
_TURN_GAIN_PER_S, _TURN_LIMIT_RAD_S = 2.5, 1.5


@dataclass
class RewardSettings:
    # X-Nav, Table D.I
    c1_soft: float = 10.0
    c2_soft: PositiveFloat = 5.0
    c1_hard: float = 15.0
    c2_hard: PositiveFloat = 0.5
    t_r: float = 3.0
    c_fwd: float = 2.0
    sigma_direct: float = 1.75
    sigma_hard: float = 0.5
    c1_stop: float = 10.0
    c2_stop: PositiveFloat = 0.2
    c_collide: float = -40.0
    c_action_rate: float = -0.01
    c_action_smooth: float = -0.05
    c_joint_acc: float = -2.5e-7
    c_vz: float = -2.0
    c_omega: float = -0.05
    c_torque: float = -0.0002
    c_dev: float = -1.0
    c_swing: float = -5.0
    c_stance: float = -5.0
    c_slide: float = -5.0
    # Named in Table A.I, with no published value
    c_reg: float = 0.05
    sigma_vel: PositiveFloat = 0.25
    sigma_force: PositiveFloat = 100.0
    sigma_foot: PositiveFloat = 10.0
    f_thresh: float = 1.0
    # Beyond the paper
    c_route: float = 30.0
    c_turn: float = 15.0
    c_clearance: float = -15.0
    c_overspeed: float = -20.0
    c_scuff: float = -2.0
    c_fail: float = -500.0
    c_tilt: float = -100.0
    c_crouch: float = -100.0
    scale: PositiveFloat = 0.002
    """Multiplies the whole reward, to keep returns near one."""
    combine: Literal["product", "sum"] = "product"
    """`sum` takes r_task + r_reg in place of the published product."""


@dataclass(frozen=True)
class Motion:
    """What any robot did in the last step. Tensors are `[N]` or `[N, n]`."""

    goal: Tensor
    """In the level frame."""
    route_bearing: Tensor
    """As the policy saw it before the step."""
    speed: Tensor
    """The reference speed."""
    pace: Tensor
    velocity: Tensor
    """In the level frame."""
    spin: Tensor
    time_left: Tensor
    collided: Tensor
    failed: Tensor
    """By a collision or a fall."""
    obstacle_gap: Tensor
    actions: Tensor
    """`[N, 3, actions]`, newest first."""


@dataclass(frozen=True)
class Stride:
    """What a quadruped's legs did. Torques and forces are scaled to a robot of 15 kg that stands 0.33 m tall."""

    deviation: Tensor
    """Joint angles minus the stance."""
    joint_acceleration: Tensor
    torque: Tensor
    foot_force: Tensor
    foot_velocity: Tensor
    foot_lift: Tensor
    should_touch: Tensor
    """`[N, 4]`: 1 in a foot's stance phase, 0 in its swing."""
    gravity: Tensor
    crouch: Tensor
    """How far the base is below its standing height, as a share of that."""


def _squared(vector: Tensor) -> Tensor:
    return vector.square().sum(-1)


def task_terms(c: RewardSettings, m: Motion, stride: Stride | None) -> Terms:
    xp, distance, ending = namespace(m.goal), length(m.goal), m.time_left < c.t_r
    facing = xp.atan2(m.goal[:, 1], m.goal[:, 0]).abs() < c.sigma_direct
    unrest = stride.deviation if stride else m.actions[:, 0]
    # Go along the route, more slowly the further it lies to the side, while turning to face it.
    ahead = m.route_bearing.cos().clamp(min=0)
    sideways = m.route_bearing.sin() if stride else xp.zeros_like(ahead)
    wanted = (m.pace * ahead)[:, None] * xp.stack([ahead, ahead * sideways], -1)
    turn = (_TURN_GAIN_PER_S * m.route_bearing).clamp(-_TURN_LIMIT_RAD_S, _TURN_LIMIT_RAD_S) * (m.pace > 0)
    # Standing with its back to the route tracks the wanted velocity too, and must not pay.
    aligned = xp.where(m.pace > 0, (0.5 + 0.5 * m.route_bearing.cos()) ** 2, 1)
    return {
        "pos_soft": c.c1_soft / (1 + (distance / c.c2_soft) ** 2) * ending,
        "pos_hard": c.c1_hard / (1 + (distance / c.c2_hard) ** 2) * ending,
        "fwd": c.c_fwd * xp.exp(-((m.speed - m.velocity[:, 0]) ** 2) / c.sigma_vel) * facing,
        "stop": c.c1_stop / (1 + _squared(unrest / c.c2_stop)) * (distance < c.sigma_hard),
        "route": c.c_route * aligned * xp.exp(-length(m.velocity[:, :2] - wanted) / (0.15 + 0.4 * m.speed)),
        "turn": c.c_turn * xp.exp(-(m.spin[:, 2] - turn).abs()),
    }


def regularizers(c: RewardSettings, m: Motion, s: Stride | None) -> Terms:
    xp, (now, last, before) = namespace(m.goal), m.actions.unbind(1)
    terms = {
        "collide": c.c_collide * m.collided,
        "action_rate": c.c_action_rate * _squared(now - last),
        "clearance": c.c_clearance * (1 - m.obstacle_gap / _CLEARANCE_M).clamp(0, 1) ** 2,
        "overspeed": c.c_overspeed * (m.velocity[:, 0] - m.speed).clamp(min=0),
    }
    if s is None:
        return terms
    pressing = 1 - xp.exp(-s.foot_force.square() / c.sigma_force)
    moving = 1 - xp.exp(-_squared(s.foot_velocity) / c.sigma_foot)
    skimming = length(s.foot_velocity[..., :2])
    return terms | {
        "joint_acc": c.c_joint_acc * _squared(s.joint_acceleration),
        "vz": c.c_vz * m.velocity[:, 2] ** 2,
        "omega": c.c_omega * _squared(m.spin[:, :2]),
        "torque": c.c_torque * _squared(s.torque),
        "dev": c.c_dev * _squared(s.deviation),
        "action_smooth": c.c_action_smooth * _squared(now - 2 * last + before),
        "swing": c.c_swing * ((1 - s.should_touch) * pressing).sum(-1),
        "stance": c.c_stance * (s.should_touch * moving).sum(-1),
        "slide": c.c_slide * (skimming * (s.foot_force > c.f_thresh)).sum(-1),
        "scuff": c.c_scuff * (skimming * (1 - s.foot_lift / _STEP_OVER_M).clamp(0, 1)).sum(-1),
        "tilt": c.c_tilt * _squared(s.gravity[:, :2]),
        "crouch": c.c_crouch * s.crouch.square(),
    }


def reward(c: RewardSettings, motion: Motion, stride: Stride | None) -> tuple[Tensor, Terms]:
    """The reward `[N]`, and each of its terms."""
    xp, task, regular = namespace(motion.goal), task_terms(c, motion, stride), regularizers(c, motion, stride)
    r_task, r_reg = (xp.stack(list(terms.values())).sum(0) for terms in (task, regular))
    # The discount hides all but the next two seconds of what a failure loses, so that is charged outright.
    fail = c.c_fail * motion.failed
    total = r_task * xp.exp(c.c_reg * r_reg) if c.combine == "product" else r_task + r_reg
    return c.scale * (total + fail), task | regular | {"fail": fail}
