"""Builds a wheeled robot: a box on two driven wheels, with a ball caster under each end."""

import math

from xnav.contract.embodiment import Footprint, Wheels, scalars
from xnav.robots.model import ZERO, Body, Joint, Link, Shape

PARAMETERS = (
    *("base_length", "base_width", "base_height", "base_mass"),
    *("wheel_radius", "axle_x", "acceleration", "response_time", "turn_response"),
)

WHEEL_MASS_SHARE = 0.04
TREAD_SHARE = 0.5
"""Of a wheel's radius."""
_CASTER_FRICTION = (0.01, 0.01)
# Raised casters leave the weight on the driven wheels, as a real base's suspension does.
_CASTER_LIFT_M = 0.001
_TOP_SPEED_M_S = 3.0


def build(p: dict[str, float]) -> Body:
    length, width, height, mass = p["base_length"], p["base_width"], p["base_height"], p["base_mass"]
    radius = p["wheel_radius"] * height
    tread, ball = TREAD_SHARE * radius, radius / 2
    middle = -p["axle_x"] * length
    trunk = Shape("box", (length, width, height), (middle, 0.0, ball - radius + height / 2))
    casters = tuple(
        Shape("sphere", (ball,), (middle + x, 0.0, ball - radius + _CASTER_LIFT_M), friction=_CASTER_FRICTION)
        for x in (length / 2 - ball, ball - length / 2)
    )
    # Batteries and motors sit low, and near the axle.
    centre = (middle / 4, 0.0, ball - radius + height / 3)
    base = Link("base", mass, centre, trunk.inertia(mass), (trunk, *casters))

    tyre = Shape("cylinder", (radius, tread), roll=math.pi / 2, friction=(1.0, 1.0))
    wheel_mass, track = WHEEL_MASS_SHARE * mass, width + tread
    driven_inertia = (mass / 2 + wheel_mass) * radius**2
    wheels = tuple(
        Link(
            f"{name}_wheel",
            wheel_mass,
            ZERO,
            tyre.inertia(wheel_mass),
            (tyre,),
            Joint(
                f"{name}_wheel_joint",
                "base",
                origin=(0.0, side * track / 2, 0.0),
                axis=(0.0, 1.0, 0.0),
                kp=0.0,
                kd=driven_inertia / p["response_time"],
                effort=driven_inertia * p["acceleration"] / radius,
                velocity=_TOP_SPEED_M_S / radius,
                armature=0.2 * driven_inertia,
            ),
        )
        for name, side in (("left", 1), ("right", -1))
    )
    footprint = scalars(
        Footprint,
        front=max(length / 2 + middle, radius),
        rear=max(length / 2 - middle, radius),
        half_width=width / 2 + tread,
    )
    # A skid-steer base turns less than its track suggests; a driver that misjudges the track acts the same.
    return Body((base, *wheels), scalars(Wheels, radius=radius, track=track * p["turn_response"]), footprint, p)
