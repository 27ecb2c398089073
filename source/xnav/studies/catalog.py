"""Finds the studies, and reads their settings."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from xnav.errors import XNavError
from xnav.paths import CONFIGS
from xnav.settings import merge, parse_overrides, read_yaml, structure


def study_names() -> list[str]:
    return sorted(path.stem for path in (CONFIGS / "studies").glob("*.yaml"))


@dataclass(frozen=True)
class Study:
    name: str
    module: ModuleType
    settings: Any
    """An instance of the module's `Settings`."""

    @classmethod
    def load(cls, name: str, quick: bool, overrides: list[str]) -> "Study":
        if name not in study_names():
            raise XNavError(f"unknown study '{name}'; choose from {', '.join(study_names())}")
        full, changes = read_yaml(CONFIGS / "studies" / f"{name}.yaml"), parse_overrides(overrides)
        smaller, module = full.pop("quick", {}), importlib.import_module(f"xnav.studies.{name}")
        return cls(name, module, structure(module.Settings, merge(full, smaller if quick else {}, changes)))

    @property
    def title(self) -> str:
        return (self.module.__doc__ or self.name).partition("\n")[0].removesuffix(".")
