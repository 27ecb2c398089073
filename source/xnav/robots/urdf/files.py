"""Finds robot files: the built-in ones by name, and those that a URDF refers to by package."""

import os
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from xnav.errors import XNavError

BUILT_IN = {
    "a1": "a1_description/urdf/a1.urdf",
    "anymal_c": "anymal_c_simple_description/urdf/anymal.urdf",
    "go2": "go2_description/urdf/go2.urdf",
}
_SUFFIXES = (".urdf", ".xacro", ".xml")


def is_urdf(source: str | Path) -> bool:
    """Whether `source` names one robot, and not a class of generated ones."""
    return source in BUILT_IN or Path(source).suffix.lower() in _SUFFIXES


def robot_file(source: str | Path) -> Path:
    if source in BUILT_IN:
        try:
            package = metadata.distribution("example-robot-data")
        except metadata.PackageNotFoundError as error:
            raise XNavError(f"'{source}' needs example-robot-data, which comes with xnav[urdf]") from error
        return Path(str(package.locate_file(f"cmeel.prefix/share/example-robot-data/robots/{BUILT_IN[str(source)]}")))
    if not is_urdf(source):
        raise XNavError(f"unknown robot '{source}'; choose from {', '.join(BUILT_IN)}, or give a .urdf or .xacro file")
    if not Path(source).is_file():
        raise XNavError(f"{source}: no such file")
    return Path(source)


def package_folder(package: str, near: Path) -> Path | None:
    """A ROS package: in or beside a folder above the file `near`, or where ROS's own variables say."""
    above = list(near.resolve().parents)
    # A download is often renamed, but its manifest keeps the package's name.
    for manifest in (folder / "package.xml" for folder in above):
        if manifest.is_file() and f"<name>{package}</name>".encode() in manifest.read_bytes():
            return manifest.parent
    roots = [*above, *_folders("ROS_PACKAGE_PATH"), *(prefix / "share" for prefix in _folders("AMENT_PREFIX_PATH"))]
    return next((root / package for root in roots if (root / package).is_dir()), None)


def _folders(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def mesh_file(reference: str, urdf: Path) -> Path | None:
    scheme, _, rest = reference.replace("\\", "/").rpartition("://")
    places = [urdf.parent / rest, urdf.parent / unquote(rest)]
    if scheme in ("package", "model"):
        package, _, inside = rest.partition("/")
        places = [folder / inside for folder in (package_folder(package, urdf), *urdf.resolve().parents[:2]) if folder]
    return next((place for place in places if place.is_file()), None)
