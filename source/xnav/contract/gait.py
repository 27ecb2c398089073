"""The trot's clock, and the kinematics of a leg. Feet are `[..., 4, 3]`, each relative to its hip."""

import math

from xnav.contract.arrays import Array, at_least, namespace, stack, within
from xnav.contract.embodiment import Legs
from xnav.contract.frames import length
from xnav.contract.goal import CONTROL_DT_S, STILL_M_S

TROT_HZ = 2.5
_FADE_S = 0.3


def tick(phase: Array, stride: Array, resting: Array) -> tuple[Array, Array]:
    """The next phase, in cycles, and the next stride: 1 while trotting, fading to 0 with all feet down at rest."""
    change = CONTROL_DT_S / _FADE_S
    return (phase + TROT_HZ * CONTROL_DT_S) % 1, within(stride + change - 2 * change * resting, 0, 1)


def settled(resting: Array, velocity: Array) -> Array:
    """Whether a robot that is told to rest may stop stepping. One that is pushed must step, or it tips over."""
    return resting & (length(velocity[..., :2]) < STILL_M_S)


def swing(phase: Array, stride: Array) -> Array:
    """`[..., 4]`: a sine for each leg, positive while it should be in the air. Diagonal legs move together."""
    wave = stride * namespace(phase).sin(math.tau * phase)
    return stack([wave, -wave, -wave, wave])


def feet(legs: Legs, angles: Array, speeds: Array) -> tuple[Array, Array]:
    """The feet's positions and velocities in the base frame, from joint angles and speeds `[..., 12]`."""
    xp = namespace(angles)
    roll, pitch, bend = angles[..., 0::3], angles[..., 1::3], angles[..., 2::3]
    thigh, calf, slant = -legs.thigh[..., None], -legs.calf[..., None], pitch + bend
    calf_x, calf_z = calf * xp.sin(slant), calf * xp.cos(slant)
    x, down = calf_x + thigh * xp.sin(pitch), calf_z + thigh * xp.cos(pitch)
    out, cos, sin = legs.outward, xp.cos(roll), xp.sin(roll)
    y, z = out * cos - down * sin, out * sin + down * cos
    rolling, pitching, bending = speeds[..., 0::3], speeds[..., 1::3], speeds[..., 2::3]
    sinking = -x * pitching - calf_x * bending
    velocity = (down * pitching + calf_z * bending, -z * rolling - sinking * sin, y * rolling + sinking * cos)
    return stack([x, y, z]), stack(velocity)


def joint_angles(legs: Legs, position: Array) -> Array:
    """The angles `[..., 4, 3]` that put the feet at `position`, or as near as a leg reaches without locking."""
    xp = namespace(position)
    x, y, z = position[..., 0], position[..., 1], position[..., 2]
    thigh, calf, out = legs.thigh[..., None], legs.calf[..., None], legs.outward
    down = xp.sqrt(at_least(y * y + z * z - out * out, 1e-4))
    roll = xp.atan2(y, -z) - xp.atan2(out, down)
    bend = legs.knee * xp.acos(within((x * x + down * down - thigh**2 - calf**2) / (2 * thigh * calf), -0.85, 0.95))
    pitch = xp.atan2(-x, down) - xp.atan2(calf * xp.sin(bend), thigh + calf * xp.cos(bend))
    return stack([roll, pitch, bend])
