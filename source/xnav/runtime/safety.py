"""The stop that does not depend on the network: it reads only the remembered scan and the robot's motion.

Arrays have one leading batch axis.
"""

from typing import NamedTuple

from xnav.contract import gait
from xnav.contract import goal as goals
from xnav.contract.actions import TURN_SCALE_RAD_S, twist
from xnav.contract.arrays import Array, at_least, namespace, stack
from xnav.contract.embodiment import Footprint
from xnav.contract.memory import ScanMemory
from xnav.contract.pilot import Network, Pilot
from xnav.contract.signals import SCAN_RANGE_M

_REACTION_S = 0.15
_WHEEL_BRAKING_M_S2, _WHEEL_MARGIN_M = 1.5, 0.04
# Feet swing out beyond the footprint, and legs take a step or two to stop.
_LEG_BRAKING_M_S2, _LEG_MARGIN_M = 1.0, 0.15
_GRAZE_M = 0.02
"""Range noise puts points this far into the sides of a robot that fits a gap."""
_SLOWEST_M_S = 0.1
_TURN_AHEAD_RAD = 0.15


class Errand(NamedTuple):
    goal: Array
    """`[B, 2]`: where to head, in the level frame."""
    distance: Array
    """To where the robot must stop."""
    speed: Array
    """The reference."""
    resting: Array
    """Whether it is told to stand."""


class Decision(NamedTuple):
    action: Array
    speed: Array
    """The reference, as the stop has left it."""
    halted: Array
    """Whether the stop holds the robot."""
    still: Array
    """Whether wheels are to stand, or legs to stop stepping."""


def decide(
    pilot: Pilot, network: Network, parts: dict[str, Array], errand: Errand, forward: Array, stop: bool
) -> Decision:
    """Steps `pilot`. If `stop` is on, it acts before the network for legs, which must keep balancing, and after it for
    wheels. `forward` is the robot's speed."""
    goal, distance, speed, resting = errand
    halted = resting & False
    if stop and pilot.legged:
        speed, halted = guard_legs(pilot.footprint, pilot.memory, speed, forward, pilot.bearing)
        resting = resting | halted
    pilot.step(network, parts, goal, speed, goals.pace(speed, distance, resting))
    if stop and not pilot.legged:
        pilot.action, halted = guard_wheels(pilot.footprint, pilot.memory, pilot.action, speed)
    return Decision(pilot.action, speed, halted, gait.settled(resting, pilot.velocity) if pilot.legged else resting)


def gaps(footprint: Footprint, memory: ScanMemory) -> tuple[Array, Array]:
    """How far the footprint can move straight forward, and straight back."""
    xp, x = namespace(memory.x), memory.x
    in_lane = memory.hit & (abs(memory.y) < footprint.half_width[:, None] - _GRAZE_M)
    ahead, behind = (xp.amin(xp.where(in_lane & (along > 0), along, SCAN_RANGE_M), -1) for along in (x, -x))
    return ahead - footprint.front, behind - footprint.rear


def stoppable(gap: Array, braking: float) -> Array:
    """The highest speed from which a robot stops within `gap`."""
    return (2 * braking * at_least(gap, 0) + (braking * _REACTION_S) ** 2) ** 0.5 - braking * _REACTION_S


def guard_wheels(footprint: Footprint, memory: ScanMemory, action: Array, speed: Array) -> tuple[Array, Array]:
    """The action cut down to what is safe, and whether that halts a robot that was told to move."""
    xp = namespace(action)
    wanted = twist(action, speed)
    forward, back = (stoppable(gap - _WHEEL_MARGIN_M, _WHEEL_BRAKING_M_S2) for gap in gaps(footprint, memory))
    allowed = xp.maximum(xp.minimum(wanted[:, 0], forward), -back)
    # Would a little of this turn swing a corner into something?
    turn = _TURN_AHEAD_RAD * xp.sign(wanted[:, 1:])
    x, y = memory.x, memory.y
    now, then = footprint.depth(x, y), footprint.depth(x + turn * y, y - turn * x)
    swings = (memory.hit & (then > at_least(now, 0) + _GRAZE_M)).any(-1)
    cut = allowed != wanted[:, 0]
    safe = stack([xp.where(cut, allowed / at_least(speed, 1e-6), action[:, 0]), action[:, 1] * ~swings])
    turning = abs(safe[:, 1]) * TURN_SCALE_RAD_S > 0.1
    return safe, (cut | swings) & (abs(allowed) < 0.02) & ~turning


def guard_legs(
    footprint: Footprint, memory: ScanMemory, speed: Array, forward: Array, bearing: Array
) -> tuple[Array, Array]:
    """The reference speed cut down to what is safe, and whether to stand still.

    A robot with no room ahead may only creep round to face another way. One that is `forward` too fast must stand.
    """
    xp, gap = namespace(speed), gaps(footprint, memory)[0] - _LEG_MARGIN_M
    limit = stoppable(gap, _LEG_BRAKING_M_S2)
    halt = (forward > limit + 0.35) | ((gap < 0) & (xp.cos(bearing) > 0.9))
    return xp.minimum(speed, at_least(limit, _SLOWEST_M_S)), halt
