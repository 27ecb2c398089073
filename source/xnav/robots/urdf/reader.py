"""Decides what kind of robot a tree is, or why it is none that xnav drives, and measures its outline."""

from pathlib import Path

import numpy as np

from xnav.contract.embodiment import Footprint, scalars
from xnav.contract.robot import Mount, Robot
from xnav.errors import XNavError
from xnav.robots.urdf.description import Description, Drive, in_stance
from xnav.robots.urdf.files import robot_file
from xnav.robots.urdf.legs import find_legs, read_legs
from xnav.robots.urdf.override import (
    LEGS_ONLY,
    MAX_LENGTH_M,
    WHEELS_ONLY,
    Override,
    OverrideSource,
    Sensor,
    load_override,
)
from xnav.robots.urdf.parsing import Looks, read_tree
from xnav.robots.urdf.shapes import Collider, bounds, placed
from xnav.robots.urdf.tree import Piece, Tree, X, Y, Z, lineage, posed, root_of
from xnav.robots.urdf.wheels import find_wheels, read_wheels

_AXES = {"+x": X, "+y": Y, "+z": Z, "-x": -X, "-y": -Y, "-z": -Z}
_OVERHANG_M = 0.02


def describe(source: str | Path, override: OverrideSource) -> Description:
    path, settings = robot_file(source), load_override(override)
    try:
        return _describe(path, settings)
    except XNavError as error:
        raise XNavError(f"{source}: {error}") from error


def _describe(path: Path, override: Override) -> Description:
    notes: list[str] = []
    arguments = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in override.xacro_args.items()}
    name, tree, looks = read_tree(path, arguments, notes)
    chains = find_legs(tree)
    legged = len(chains) == 4
    tree = _upright(tree, chains if legged else [], override, notes)
    legs = wheel_base = None
    if legged:
        drive, legs, motors = read_legs(tree, override, notes)
    elif wheels := find_wheels(tree, override):
        (drive, wheel_base), motors = read_wheels(tree, wheels, override, notes), ()
    else:
        raise XNavError(f"{_what_else(tree, len(chains))}; xnav drives 12-joint quadrupeds and differential bases")
    for key in (key for key in (WHEELS_ONLY if legged else LEGS_ONLY) if getattr(override, key) is not None):
        raise XNavError(f"the override's '{key}' does not apply to a {'quadruped' if legged else 'wheeled base'}")
    if held := [piece.hinge.name for piece in tree.values() if piece.hinge and piece.name not in drive.tree]:
        notes.append(f"these joints are held still: {', '.join(sorted(held))}")

    shapes = [collider for piece in in_stance(drive.tree, drive.servos).values() for collider in piece.colliders]
    low, high = (corner - drive.base for corner in bounds(_with_looks([*shapes, *drive.swept], drive, looks, notes)))
    if (high - low).max() > MAX_LENGTH_M:
        raise XNavError(
            f"it is {(high - low).max():.0f} m across; lengths must be in metres, and meshes scaled to them"
        )
    robot = Robot(
        name=name,
        footprint=scalars(
            Footprint,
            front=override.footprint.front or high[0],
            rear=override.footprint.rear or -low[0],
            half_width=override.footprint.half_width or max(high[1], -low[1]),
        ),
        height=drive.height,
        top=override.top or drive.height + float(high[2]),
        base=Mount(drive.base),
        sensor=_mount(drive, override.sensor, notes),
        top_speed=override.top_speed or drive.top_speed,
        top_turn=override.top_turn or drive.top_turn,
        legs=legs,
        motors=motors,
    )
    return Description(robot, drive.tree, drive.servos, wheel_base, tuple(notes))


def _with_looks(shapes: list[Collider], drive: Drive, looks: Looks, notes: list[str]) -> list[Collider]:
    """A deck or a shell that was drawn with no collision shape is still there on the real robot."""
    low, high = bounds(shapes)
    for name, pose in root_of(drive.tree).frames.items():
        if drawn := [shape.moved(pose) for shape in looks(name)]:
            least, most = bounds(drawn)
            if max(*(low - least)[:2], *(most - high)) > _OVERHANG_M and (most - least).max() < MAX_LENGTH_M:
                notes.append(f"'{name}' has no collision shape, so its visual one counts for the footprint and height")
                shapes = [*shapes, *drawn]
    return shapes


def _upright(tree: Tree, legs: list[list[Piece]], override: Override, notes: list[str]) -> Tree:
    """Turned so that x is forward and z is up, as ROS has it and some exporters do not."""

    def nearest(vector: np.ndarray) -> str:
        return max(_AXES, key=lambda name: _AXES[name] @ vector)

    forward, up = "+x", "+z"
    if legs:
        hips = np.array([leg[0].joint.point for leg in legs])
        normal = np.linalg.svd(hips - hips.mean(0))[2][2]
        if nearest(abs(normal)) != up:
            hanging = np.sum([leg[2].joint.point - leg[1].joint.point for leg in legs], axis=0)
            up = nearest(-normal * np.sign(normal @ hanging))
        if (roll := nearest(abs(legs[0][0].joint.axis)))[1] != up[1]:
            forward = roll
    forward, up = (
        given.rjust(2, "+") if given else guess for given, guess in ((override.forward, forward), (override.up, up))
    )
    if forward[1] == up[1]:
        raise XNavError(f"forward ({forward}) and up ({up}) must be different axes")
    if (forward, up) == ("+x", "+z"):
        return tree
    notes.append(f"its root link has {forward} forward and {up} up; readings and mounts must have x forward and z up")
    turn = np.eye(4)
    turn[:3, :3] = _AXES[forward], np.cross(_AXES[up], _AXES[forward]), _AXES[up]
    return posed(tree, {}, turn)


def _what_else(tree: Tree, legs: int) -> str:
    lines = [lineage(tree, piece) for piece in tree.values()]
    depths = sorted({line[0].name: len(line) for line in sorted(lines, key=len) if line}.values(), reverse=True)
    if not depths:
        return "it has no joint that moves"
    if legs > 1:
        return f"it has {legs} legs of three joints"
    if len(depths) >= 4 and depths[3] > 1 and depths[0] == depths[3]:
        wheeled = any(len(line) == depths[0] > 2 and line[-1].joint.spins for line in lines)
        return "it has wheels on legs" if wheeled else f"its limbs have {depths[0]} joints, not a hip's two and a knee"
    if len(depths) > 1 and depths[1] >= 3:
        return "it has two or more long limbs, like a humanoid or a pair of arms, and no driven wheels"
    if depths[0] >= 3:
        return f"it is an arm of {depths[0]} joints, with no legs or driven wheels"
    return "it has neither four legs nor a pair of wheels that turn about its y axis (an override can set 'forward')"


def _mount(drive: Drive, sensor: Sensor | None, notes: list[str]) -> Mount:
    trunk = root_of(drive.tree)
    if sensor is None:
        notes.append("scans come from the middle of the trunk's front; give the real 'sensor' in an override file")
        low, high = bounds([c for c in trunk.colliders if not c.caster] or trunk.colliders)
        return Mount((float(high[0]), drive.base[1], float(low[2] + high[2]) / 2))
    if sensor.link is not None and sensor.link not in trunk.frames:
        raise XNavError(f"the override's sensor link '{sensor.link}' is no link on the trunk")
    pose = placed(np.array(sensor.xyz))
    pose[:3, :3] = Mount(rpy=sensor.rpy).rotation
    return Mount.of(pose if sensor.link is None else trunk.frames[sensor.link] @ pose)
