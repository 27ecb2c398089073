"""From a policy's numbers to motor targets.

A quadruped's 12 numbers move its feet, not its joints, so that they mean the same on every body. They are added
to a trot on the spot. The published method's joint offsets are the other choice of `space`.
"""

from typing import Literal

from xnav.contract import gait
from xnav.contract.arrays import Array, at_least, constant, stack, within
from xnav.contract.embodiment import Legs

Space = Literal["feet", "joints"]

ACTION_LIMIT = 4.0
FOOT_SCALE_M = (0.08, 0.06, 0.04)
JOINT_SCALE_RAD = 0.25
TURN_SCALE_RAD_S = 1.5
MAX_TURN_RAD_S = 2.5
REVERSE_SHARE = 0.5


def stance_feet(legs: Legs) -> Array:
    """A copy of `legs.stance_feet` that the caller may change."""
    return legs.stance_feet + 0


def joint_targets(legs: Legs, action: Array, phase: Array, stride: Array, space: Space) -> Array:
    """Target angles `[..., 12]`, before the joints' limits."""
    if space == "joints":
        return legs.stance + JOINT_SCALE_RAD * action
    swing = gait.swing(phase, stride)
    position = legs.stance_feet + action.reshape(*swing.shape, 3) * constant(FOOT_SCALE_M, action)
    position[..., 2] += at_least(swing, 0) * legs.lift[..., None]
    position[..., 1] += legs.spread * stride[..., None]
    # A servo gives way under weight, so aim past the pose by the torque that each foot's share of it will need.
    share = 1 - within(3 * swing, -1, 1)
    return (gait.joint_angles(legs, position) - share[..., None] * legs.sag).reshape(action.shape)


def twist(action: Array, speed: Array) -> Array:
    """Forward and turning speed `[..., 2]`, in m/s and rad/s. It never exceeds the reference `speed`."""
    forward = within(action[..., 0], -REVERSE_SHARE, 1) * speed
    return stack([forward, within(TURN_SCALE_RAD_S * action[..., 1], -MAX_TURN_RAD_S, MAX_TURN_RAD_S)])
