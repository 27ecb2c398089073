"""Builds a quadruped: a box trunk on four round legs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xnav.contract.embodiment import LEGS, Footprint, Legs, scalars
from xnav.robots.model import ZERO, Body, Joint, Link, Shape, Vector

PARAMETERS = (
    *("base_length", "base_width", "base_height", "base_mass", "thigh_radius", "thigh_length", "thigh_mass"),
    *("calf_radius", "calf_length", "calf_mass", "motor_p_gain", "motor_d_gain", "knee_layout"),
    *("hip_offset", "hip_mass", "centre_x", "centre_z", "thigh_centre", "motor_torque", "motor_inertia", "knee_stop"),
    "hip_torque",
)

_X, _Y = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
FOOT_BULGE_M = 0.005
_MAX_BEND_RAD = 2.7
_SPEED_LIMIT_RAD_S = 30.0


def build(p: dict[str, float]) -> Body:
    legs = scalars(
        Legs,
        hip_x=p["base_length"] / 2,
        hip_y=p["base_width"] / 2,
        offset=p["thigh_radius"] + p["hip_offset"],
        thigh=p["thigh_length"],
        calf=p["calf_length"],
        foot_radius=p["calf_radius"] + FOOT_BULGE_M,
        front_knee=-1,
        rear_knee=-1,
        mass=p["base_mass"] + 4 * (p["hip_mass"] + p["thigh_mass"] + p["calf_mass"]),
    )
    radius, lever = max(p["thigh_radius"], float(legs.foot_radius)), float(legs.knee_lever)
    # Knees face each other only where there is room between them.
    facing = p["knee_layout"] > 0.5 and legs.hip_x > lever + radius
    if facing:
        legs = replace(legs, rear_knee=np.asarray(1.0))
    end = float(legs.hip_x) + radius
    footprint = scalars(
        Footprint, front=end, rear=end + (0 if facing else lever), half_width=legs.hip_y + legs.offset + radius
    )
    trunk = Shape("box", (p["base_length"], p["base_width"], p["base_height"]))
    centre = (p["centre_x"] * p["base_length"], 0.0, p["centre_z"] * p["base_height"])
    base = Link("base", p["base_mass"], centre, trunk.inertia(p["base_mass"]), (trunk,))
    return Body((base, *_legs(p, legs)), legs, footprint, {**p, "knee_layout": float(facing)})


def _legs(p: dict[str, float], legs: Legs) -> Iterator[Link]:
    thigh, calf = p["thigh_length"], p["calf_length"]
    hip_shape = Shape("sphere", (p["thigh_radius"],))
    thigh_shape = Shape("cylinder", (p["thigh_radius"], thigh), (0.0, 0.0, -thigh / 2))
    calf_shape = Shape("cylinder", (p["calf_radius"], calf), (0.0, 0.0, -calf / 2))
    foot_shape = Shape("sphere", (float(legs.foot_radius),), (0.0, 0.0, -calf), friction=(1.0, 1.0))
    kp, kd = float(legs.kp) * p["motor_p_gain"], float(legs.kd) * p["motor_d_gain"]
    knee_effort, armature = float(legs.torque_limit) * p["motor_torque"], float(legs.load) * p["motor_inertia"]
    hip_effort = knee_effort * p["hip_torque"]

    def servo(name: str, parent: str, at: Vector, axis: Vector, effort: float, limits: tuple[float, float]) -> Joint:
        return Joint(f"{name}_joint", parent, at, axis, kp, kd, effort, _SPEED_LIMIT_RAD_S, armature, limits)

    stance, hip_x, hip_y, offset = legs.stance.tolist(), float(legs.hip_x), float(legs.hip_y), float(legs.offset)
    for i, (leg, side, knee) in enumerate(zip(LEGS, legs.side.tolist(), legs.knee.tolist(), strict=True)):
        pitch, bend = stance[3 * i + 1], abs(stance[3 * i + 2])
        low, high = sorted((knee * bend * p["knee_stop"], knee * _MAX_BEND_RAD))
        hip = servo(f"{leg}_hip", "base", (hip_x if i < 2 else -hip_x, side * hip_y, 0.0), _X, hip_effort, (-0.8, 0.8))
        yield _link(f"{leg}_hip", p["hip_mass"], ZERO, (hip_shape,), hip)

        thigh_at, swing = (0.0, side * offset, 0.0), (pitch - 1.5, pitch + 1.5)
        upper = servo(f"{leg}_thigh", f"{leg}_hip", thigh_at, _Y, hip_effort, swing)
        yield _link(f"{leg}_thigh", p["thigh_mass"], (0.0, 0.0, -thigh * p["thigh_centre"]), (thigh_shape,), upper)

        lower = servo(f"{leg}_calf", f"{leg}_thigh", (0.0, 0.0, -thigh), _Y, knee_effort, (low, high))
        yield _link(f"{leg}_calf", p["calf_mass"], calf_shape.position, (calf_shape, foot_shape), lower)


def _link(name: str, mass: float, centre: Vector, shapes: tuple[Shape, ...], joint: Joint) -> Link:
    return Link(name, mass, centre, shapes[0].inertia(mass), shapes, joint)
