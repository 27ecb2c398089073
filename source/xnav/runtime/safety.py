"""The stop that does not depend on the network: it reads only the remembered scan and the robot's motion.

Arrays are one robot's or a batch's.
"""

import math
from typing import NamedTuple

import numpy as np

from xnav.contract import gait
from xnav.contract import goal as goals
from xnav.contract.actions import TURN_SCALE_RAD_S, twist
from xnav.contract.arrays import Array, at_least, column, constant, least, namespace, stack, unstack, within
from xnav.contract.embodiment import Footprint
from xnav.contract.memory import ScanMemory
from xnav.contract.pilot import Network, Pilot
from xnav.contract.signals import BEARINGS, SCAN_RANGE_M

_REACTION_S = 0.15
_WHEEL_BRAKING_M_S2, _WHEEL_MARGIN_M = 1.5, 0.04
# Feet swing out beyond the footprint, and legs take a step or two to stop.
_LEG_BRAKING_M_S2, _LEG_MARGIN_M = 1.0, 0.15
_GRAZE_M = 0.02
"""Range noise puts points this far into the sides of a robot that fits a gap."""
_SLOWEST_M_S = 0.1
_ARC_MARGIN_M, _LEAST_MARGIN_M = 0.02, 0.005
_ARC_S = (0.06, 0.14, 0.22, 0.3)
_SHARES = ((1, 1), (1, 0.5), (0.5, 1), (0.5, 0.5), (1, 0.2), (0.2, 0.2), (1, 0), (0, 0.3), (0.3, 0), (0, 0))
"""Of the forward and the turning speed, from the least restraint to the most."""
_ARCS = np.multiply.outer(np.transpose(_SHARES), _ARC_S).reshape(2, -1)


class Errand(NamedTuple):
    goal: Array
    """`[..., 2]`: where to head, in the level frame."""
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


def _lane(footprint: Footprint, memory: ScanMemory) -> Array:
    """How far ahead each obstacle lies that the footprint would sweep, and zero for the other points."""
    in_lane = memory.hit & (abs(memory.y) < column(footprint.half_width - _GRAZE_M))
    return namespace(in_lane).where(in_lane, memory.x, 0.0)


def _nearest(lane: Array) -> Array:
    return least(namespace(lane).where(lane > 0, lane, SCAN_RANGE_M))


def stoppable(gap: Array, braking: float) -> Array:
    """The highest speed from which a robot stops within `gap`."""
    return (2 * braking * at_least(gap, 0) + (braking * _REACTION_S) ** 2) ** 0.5 - braking * _REACTION_S


def guard_wheels(footprint: Footprint, memory: ScanMemory, action: Array, speed: Array) -> tuple[Array, Array]:
    """The action cut down to what is safe, and whether that halts a robot that was told to move."""
    xp, lane = namespace(speed), _lane(footprint, memory)
    (share, steer), (wanted, turn) = unstack(action), unstack(twist(action, speed))
    forward = stoppable(_nearest(lane) - footprint.front - _WHEEL_MARGIN_M, _WHEEL_BRAKING_M_S2)
    back = stoppable(_nearest(-lane) - footprint.rear - _WHEEL_MARGIN_M, _WHEEL_BRAKING_M_S2)
    allowed = xp.maximum(xp.minimum(wanted, forward), -back)
    slowed, eased = unstack(_clear_shares(footprint, memory, allowed, turn))
    cut, held_back, allowed = (allowed != wanted) | (slowed < 1), eased < 1, slowed * allowed
    steer = xp.where(held_back, eased * turn / TURN_SCALE_RAD_S, steer)
    safe = stack([xp.where(cut, allowed / at_least(speed, 1e-6), share), steer])
    return safe, (cut | held_back) & (abs(allowed) < 0.02) & (abs(eased * turn) <= 0.1)


def _clear_shares(footprint: Footprint, memory: ScanMemory, forward: Array, turn: Array) -> Array:
    """`[..., 2]`: the first of `_SHARES` of these two speeds whose arc keeps the whole footprint clear.

    A robot that is already within the margin of something may move, but no nearer to it.
    """
    xp, now = namespace(memory.x), footprint.depth(memory.x, memory.y)
    corner = ((footprint.front + footprint.rear) ** 2 + footprint.half_width**2) ** 0.5
    reach = _ARC_MARGIN_M + _ARC_S[-1] * (abs(forward) + abs(turn) * corner)
    # Most of the time, few bearings or none hold anything within reach.
    close = (memory.hit & (now > -column(reach))).reshape(-1, BEARINGS).any(0)
    if not close.any():
        return constant(_SHARES[0], now)
    x, y, now, hit = (values[..., close] for values in (memory.x, memory.y, now, memory.hit))
    margin = within(least(xp.where(hit, -now, math.inf)), _LEAST_MARGIN_M, _ARC_MARGIN_M)
    limit = xp.where(hit, xp.maximum(now + 1e-4, 0 * now - column(margin)), math.inf)

    # The axes are the robots, the moments of each arc, and the points.
    run = (column(forward) * constant(_ARCS[0], now))[..., None]
    angle = (column(turn) * constant(_ARCS[1], now))[..., None]
    x, y = x[..., None, :] - run * xp.cos(angle / 2), y[..., None, :] - run * xp.sin(angle / 2)
    cos, sin = xp.cos(angle), xp.sin(angle)
    outline = Footprint(*map(column, (footprint.front, footprint.rear, footprint.half_width)))
    touches = outline.depth(cos * x + sin * y, cos * y - sin * x) > limit[..., None, :]
    touches = touches.reshape(*now.shape[:-1], len(_SHARES), -1).any(-1)
    return constant(_SHARES, now)[(1 * touches).argmin(-1)]


def guard_legs(
    footprint: Footprint, memory: ScanMemory, speed: Array, forward: Array, bearing: Array
) -> tuple[Array, Array]:
    """The reference speed cut down to what is safe, and whether to stand still.

    A robot with no room ahead may only creep round to face another way. One that is `forward` too fast must stand.
    """
    xp, gap = namespace(speed), _nearest(_lane(footprint, memory)) - footprint.front - _LEG_MARGIN_M
    limit = stoppable(gap, _LEG_BRAKING_M_S2)
    halt = (forward > limit + 0.35) | ((gap < 0) & (xp.cos(bearing) > 0.9))
    return xp.minimum(speed, at_least(limit, _SLOWEST_M_S)), halt
