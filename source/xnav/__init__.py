"""One navigation policy for any ground robot."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xnav.contract.image_goal import Action
    from xnav.contract.robot import Mount, Robot
    from xnav.errors import XNavError
    from xnav.runtime.image_navigator import ImageNavigator
    from xnav.runtime.navigator import Command, Navigator, Status
    from xnav.runtime.readings import LegReadings, Odometry
    from xnav.runtime.scans import DepthImage, LaserScan, PointCloud

__all__ = [
    "Action",
    "Command",
    "DepthImage",
    "ImageNavigator",
    "LaserScan",
    "LegReadings",
    "Mount",
    "Navigator",
    "Odometry",
    "PointCloud",
    "Robot",
    "Status",
    "XNavError",
]


def __getattr__(name: str) -> Any:
    """Imports the runtime on first use, so that the command line starts quickly."""
    if name in __all__:
        runtime = (f"runtime.{module}" for module in ("readings", "scans", "navigator", "image_navigator"))
        for module in ("errors", "contract.robot", "contract.image_goal", *runtime):
            if found := getattr(importlib.import_module(f"xnav.{module}"), name, None):
                return found
    raise AttributeError(f"module 'xnav' has no attribute '{name}'")
