"""Reads a maker's URDF, and works out from its geometry alone what robot it is."""

from pathlib import Path

from xnav.robots.urdf.description import Description
from xnav.robots.urdf.files import BUILT_IN, is_urdf
from xnav.robots.urdf.override import OverrideSource

__all__ = ["BUILT_IN", "Description", "OverrideSource", "is_urdf", "read_robot"]


def read_robot(source: str | Path, override: OverrideSource = None) -> Description:
    """`source` is a URDF or xacro file, or a built-in robot's name. `override` is a YAML file, or its content."""
    # Imported late, so that the rest of the package works without the extra `urdf`.
    from xnav.robots.urdf.reader import describe

    return describe(source, override)
