"""The trot's clock, and the kinematics of a leg. Feet are `[..., 4, 3]`, each relative to its hip."""

import math

from xnav.contract.arrays import Array, namespace
from xnav.contract.embodiment import Legs
from xnav.contract.frames import length
from xnav.contract.goal import CONTROL_DT_S, STILL_M_S

TROT_HZ = 2.5
_FADE_S = 0.3


def tick(phase: Array, stride: Array, resting: Array) -> tuple[Array, Array]:
    """The next phase, in cycles, and the next stride: 1 while trotting, fading to 0 with all feet down at rest."""
    change = CONTROL_DT_S / _FADE_S
    return (phase + TROT_HZ * CONTROL_DT_S) % 1, (stride + change - 2 * change * resting).clip(0, 1)


def settled(resting: Array, velocity: Array) -> Array:
    """Whether a robot that is told to rest may stop stepping. One that is pushed must step, or it tips over."""
    return resting & (length(velocity[..., :2]) < STILL_M_S)


def swing(phase: Array, stride: Array) -> Array:
    """`[..., 4]`: a sine for each leg, positive while it should be in the air. Diagonal legs move together."""
    xp = namespace(phase)
    wave = stride * xp.sin(math.tau * phase)
    return xp.stack([wave, -wave, -wave, wave], -1)


def feet(legs: Legs, angles: Array, speeds: Array) -> tuple[Array, Array]:
    """The feet's positions and velocities in the base frame, from joint angles and speeds `[..., 12]`."""
    xp = namespace(angles)
    roll, pitch, bend = angles[..., 0::3], angles[..., 1::3], angles[..., 2::3]
    calf_x, calf_z = -legs.calf[..., None] * xp.sin(pitch + bend), -legs.calf[..., None] * xp.cos(pitch + bend)
    x, down = calf_x - legs.thigh[..., None] * xp.sin(pitch), calf_z - legs.thigh[..., None] * xp.cos(pitch)
    out, cos, sin = legs.side * legs.offset[..., None], xp.cos(roll), xp.sin(roll)
    y, z = out * cos - down * sin, out * sin + down * cos
    rolling, pitching, bending = speeds[..., 0::3], speeds[..., 1::3], speeds[..., 2::3]
    sinking = -x * pitching - calf_x * bending
    velocity = (down * pitching + calf_z * bending, -z * rolling - sinking * sin, y * rolling + sinking * cos)
    return xp.stack([x, y, z], -1), xp.stack(velocity, -1)


def joint_angles(legs: Legs, position: Array) -> Array:
    """The angles `[..., 4, 3]` that put the feet at `position`, or as near as a leg reaches without locking."""
    xp = namespace(position)
    x, y, z = position[..., 0], position[..., 1], position[..., 2]
    thigh, calf, out = legs.thigh[..., None], legs.calf[..., None], legs.side * legs.offset[..., None]
    down = xp.sqrt((y * y + z * z - out * out).clip(min=1e-4))
    roll = xp.atan2(y, -z) - xp.atan2(out, down)
    bend = legs.knee * xp.acos(((x * x + down * down - thigh**2 - calf**2) / (2 * thigh * calf)).clip(-0.85, 0.95))
    pitch = xp.atan2(-x, down) - xp.atan2(calf * xp.sin(bend), thigh + calf * xp.cos(bend))
    return xp.stack([roll, pitch, bend], -1)
