"""Shapes and masses for pieces whose own are absent."""

from dataclasses import replace

import numpy as np

from xnav.errors import XNavError
from xnav.robots.urdf.shapes import Collider, Mass, ball, capsule, placed
from xnav.robots.urdf.tree import Piece, Tree, root_of

_MIN_EDGE_M = 0.05
_LIMB_RADIUS = (0.05, 0.14)
"""As shares of a limb's length."""
_LEAST_MASS_SHARE = 0.002


def _lacks_shape(piece: Piece) -> bool:
    return bool(piece.absent) or not piece.colliders


def with_box(trunk: Piece, joints: list[np.ndarray], floor: float, notes: list[str]) -> Piece:
    """A trunk that lacks a shape gets a box that has its inertia, spans its joints, and stays above `floor`."""
    if not _lacks_shape(trunk):
        return trunk
    half = trunk.mass.edges.clip(min=_MIN_EDGE_M) / 2
    centre = trunk.mass.centre.copy()
    centre[2] = max(centre[2], floor + half[2])
    points = np.array([centre - half, centre + half, *joints, *(trunk.frames[name][:3, 3] for name in trunk.absent)])
    low, high = points.min(0), points.max(0)
    low[2] = max(low[2], floor)
    size = " x ".join(f"{edge:.2f}" for edge in high - low)
    notes.append(f"{_cause(trunk)}: the trunk is a box of {size} m, from its inertia and its joints")
    return replace(trunk, colliders=(*trunk.colliders, Collider("box", tuple(high - low), placed((low + high) / 2))))


def with_capsule(limb: Piece, start: np.ndarray, end: np.ndarray, thickest: float, notes: list[str]) -> Piece:
    """A limb that lacks a shape gets a capsule between its joints, as thick as its inertia suggests."""
    if not _lacks_shape(limb):
        return limb
    length, least = np.linalg.norm(end - start), max(np.linalg.eigvalsh(limb.mass.inertia)[0], 0)
    radius = np.clip(np.sqrt(2 * least / limb.mass.kg), *(share * length for share in _LIMB_RADIUS))
    notes.append(f"{_cause(limb)}: it is a capsule between its joints")
    return replace(limb, colliders=(*limb.colliders, capsule(start, end, min(max(radius, 0.005), thickest))))


def _cause(piece: Piece) -> str:
    return f"the mesh of '{piece.absent[0]}' is absent" if piece.absent else f"'{piece.name}' has no collision shape"


def with_masses(tree: Tree, total: float | None, notes: list[str]) -> Tree:
    """With `total` kg in all, where that is given, and with a mass and an inertia on every piece."""
    stated = sum(piece.mass.kg for piece in tree.values())
    if not (stated or total):
        raise XNavError("its links have no mass; add <inertial> tags, or give 'mass' in an override file")
    total, trunk = total or stated, root_of(tree)
    joints = np.array([piece.hinge.point for piece in tree.values() if piece.hinge])
    size = float(np.ptp(joints, axis=0).max())
    masses: dict[str, Mass] = {}
    for name, piece in tree.items():
        mass = piece.mass.scaled(total / stated) if stated else piece.mass
        radius = size / 2 if piece is trunk else size / 10
        if not mass.kg:
            kg = total if piece is trunk and not stated else total * (_LEAST_MASS_SHARE if stated else 0.01)
            mass = ball(kg, joints.mean(0) if piece is trunk else piece.joint.point, radius)
            notes.append(f"'{name}' has no mass, so it is given one")
        elif np.linalg.eigvalsh(mass.inertia)[0] < 1e-8 * mass.kg:
            mass = ball(mass.kg, mass.centre, radius)
            notes.append(f"'{name}' has no inertia, so it is that of a ball")
        masses[name] = mass
    factor = total / sum(mass.kg for mass in masses.values())
    return {name: replace(piece, mass=masses[name].scaled(factor)) for name, piece in tree.items()}
