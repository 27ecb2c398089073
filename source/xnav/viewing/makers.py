"""Draws a URDF's robot by its collision shapes, which are what the simulator and the footprint go by."""

import numpy as np

from xnav.robots.urdf import Description
from xnav.robots.urdf.shapes import Collider, placed
from xnav.robots.urdf.tree import posed
from xnav.viewing.scene import LIMB, RUBBER, TRUNK, Colour, Solid


def pose_robot(
    description: Description, root: np.ndarray | None = None, angles: np.ndarray | None = None
) -> list[Solid]:
    """For the root frame's pose `[4, 4]`, and `angles` in the servos' order. By default it stands on the origin."""
    robot = description.robot
    root = placed(np.array([0, 0, robot.height]) - robot.base.xyz) if root is None else root
    turns = [servo.stance for servo in description.servos] if angles is None else angles.tolist()
    tree = posed(description.tree, dict(zip(description.joint_names, turns, strict=True)), root)
    limb = LIMB if robot.legs else RUBBER
    return [
        _solid(collider, RUBBER if collider.caster else limb if piece.hinge else TRUNK)
        for piece in tree.values()
        for collider in piece.colliders
    ]


def _solid(collider: Collider, colour: Colour) -> Solid:
    rotation, size = collider.pose[:3, :3], collider.size
    if collider.kind == "hull":
        low, high = collider.vertices.min(0), collider.vertices.max(0)
        return Solid("box", tuple(high - low), collider.centre + rotation @ (low + high) / 2, colour, rotation)
    if collider.kind == "box":
        return Solid("box", size, collider.centre, colour, rotation)
    if collider.kind == "sphere":
        return Solid("sphere", (2 * size[0],) * 3, collider.centre, colour, rotation)
    return Solid("cylinder", (2 * size[0], 2 * size[0], size[1]), collider.centre, colour, rotation)
