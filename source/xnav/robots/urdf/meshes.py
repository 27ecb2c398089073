"""A collision mesh as the few points that span its convex hull."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh

from xnav.errors import XNavError

MAX_MESH_BYTES = 100_000_000


def _directions() -> np.ndarray:
    """All round, and closer together in the three planes where a wheel's rim may lie."""
    angles = np.arange(48) * math.tau / 48
    ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
    return np.vstack([trimesh.creation.icosphere(2).vertices, *(np.roll(ring, shift, 1) for shift in range(3))])


def hull_points(path: Path) -> np.ndarray | None:
    """`[n, 3]`, or None for a file that holds no solid mesh."""
    status = path.stat()
    if status.st_size > MAX_MESH_BYTES:
        raise XNavError(f"the mesh {path} is larger than the limit of {MAX_MESH_BYTES:,} bytes")
    return _read(path, status.st_mtime_ns)


@lru_cache(maxsize=64)
def _read(path: Path, modified: int) -> np.ndarray | None:
    try:
        scene = trimesh.load_scene(path, process=False, skip_materials=True)
        vertices = np.asarray((scene.convert_units("meters") if scene.units else scene).to_mesh().vertices)
    except Exception:  # Each format's reader has errors of its own.
        return None
    if len(vertices) < 4 or not np.isfinite(vertices).all():
        return None
    points = vertices[np.unique([np.argmax(vertices @ direction) for direction in _directions()])]
    return points if np.linalg.matrix_rank(points - points[0], tol=1e-6) == 3 else None
