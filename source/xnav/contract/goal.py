"""When a robot is at its goal, and how fast it should be going on the way."""

from xnav.contract.arrays import Array, namespace

CONTROL_DT_S = 0.02
GOAL_RADIUS_M = 0.5
STILL_M_S = 0.2
HOLD_STEPS = 50
"""Success is staying inside the radius, slower than `STILL_M_S`, for this many control steps."""

_STOP_M, _RESUME_M = 0.2, 0.4
_CREEP_M_S, _BRAKING_PER_S = 0.1, 1.2


def arrived(distance: Array, before: Array) -> Array:
    """Whether to stand still. A robot stops well inside the goal's circle, and goes on only if pushed to its edge."""
    return (distance < _STOP_M) | (before & (distance < _RESUME_M))


def pace(speed: Array, distance: Array, resting: Array) -> Array:
    """The reference speed, eased off near the goal, and zero at rest."""
    xp = namespace(distance)
    return xp.where(resting, 0.0, xp.minimum(speed, _CREEP_M_S + _BRAKING_PER_S * distance))


def held_steps(before: Array, distance: Array, speed: Array) -> Array:
    """For how many steps in a row the robot has been still at its goal."""
    return (before + 1) * ((distance <= GOAL_RADIUS_M) & (speed < STILL_M_S))
