"""From a policy's numbers to motor targets.

A quadruped's 12 numbers move its feet, not its joints, so that they mean the same on every body. They are added
to a trot on the spot. The published method's joint offsets are the other choice of `space`.
"""

from collections.abc import Sequence
from typing import Literal

from xnav.contract import gait
from xnav.contract.arrays import Array, at_least, column, stack, unstack, within
from xnav.contract.embodiment import Leg, Legs, by_leg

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

    def aim(leg: Leg, move: Sequence[Array], swing: Array) -> tuple[Array, Array, Array]:
        x, y, z = move[0] * FOOT_SCALE_M[0], move[1] * FOOT_SCALE_M[1], move[2] * FOOT_SCALE_M[2]
        foot = x, y + leg.outward + leg.spread * column(stride), z - leg.depth + at_least(swing, 0.0) * leg.lift
        roll, pitch, bend = gait.reach(leg, foot)
        # A servo gives way under weight, so aim past the pose by the torque that each foot's share of it will need.
        share = 1 - within(3 * swing, -1.0, 1.0)
        return roll - share * leg.roll_sag, pitch, bend - share * leg.knee_sag

    return legs.each(aim, by_leg(action), gait.swing(phase, stride)).reshape(action.shape)


def twist(action: Array, speed: Array) -> Array:
    """Forward and turning speed `[..., 2]`, in m/s and rad/s. It never exceeds the reference `speed`."""
    share, turn = unstack(action)
    forward = within(share, -REVERSE_SHARE, 1.0) * speed
    return stack([forward, within(TURN_SCALE_RAD_S * turn, -MAX_TURN_RAD_S, MAX_TURN_RAD_S)])
