"""From a policy's numbers to motor targets.

A quadruped's 12 numbers move its feet, not its joints, so that they mean the same on every body. They are added
to a trot on the spot. The published method's joint offsets are the other choice of `space`.
"""

from typing import Literal

from xnav.contract import gait
from xnav.contract.arrays import Array, constant, namespace
from xnav.contract.embodiment import Legs

Space = Literal["feet", "joints"]

ACTION_LIMIT = 4.0
FOOT_SCALE_M = (0.08, 0.06, 0.04)
JOINT_SCALE_RAD = 0.25
TURN_SCALE_RAD_S = 1.5
MAX_TURN_RAD_S = 2.5
REVERSE_SHARE = 0.5
_GRAVITY = 9.81
_MAX_SPREAD_M = 0.07


def stance_feet(legs: Legs) -> Array:
    out = legs.side * legs.offset[..., None]
    return namespace(out).stack([0 * out, out, 0 * out - legs.depth[..., None]], -1)


def joint_targets(legs: Legs, action: Array, phase: Array, stride: Array, space: Space) -> Array:
    """Target angles `[..., 12]`, before the joints' limits."""
    if space == "joints":
        return legs.stance + JOINT_SCALE_RAD * action
    xp, swing = namespace(action), gait.swing(phase, stride)
    position = stance_feet(legs) + action.reshape(*swing.shape, 3) * constant(FOOT_SCALE_M, action)
    position[..., 2] += swing.clip(min=0) * xp.minimum(0.04 + 0.15 * legs.depth, 0.5 * legs.calf)[..., None]
    # A tall, narrow robot trots with its feet further apart than it stands.
    spread = (0.45 * legs.height - legs.hip_y - legs.offset).clip(0.0, _MAX_SPREAD_M) * stride
    position[..., 1] += legs.side * spread[..., None]
    angles = gait.joint_angles(legs, position)
    # A servo gives way under weight, so aim past the pose by the torque that each foot's share of it will need.
    sag = (1 - (3 * swing).clip(-1, 1)) * (legs.mass * _GRAVITY / 4 / legs.kp)[..., None]
    levers = xp.stack([legs.side * legs.offset[..., None], 0 * legs.knee, legs.knee * legs.knee_lever[..., None]], -1)
    return (angles - sag[..., None] * levers).reshape(action.shape)


def twist(action: Array, speed: Array) -> Array:
    """Forward and turning speed `[..., 2]`, in m/s and rad/s. It never exceeds the reference `speed`."""
    forward = action[..., 0].clip(-REVERSE_SHARE, 1) * speed
    return namespace(action).stack(
        [forward, (TURN_SCALE_RAD_S * action[..., 1]).clip(-MAX_TURN_RAD_S, MAX_TURN_RAD_S)], -1
    )
