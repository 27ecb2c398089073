"""What an exported policy says about itself, as JSON under one key of the ONNX file's metadata."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from xnav.contract import actions, gait, unified
from xnav.contract.goal import CONTROL_DT_S
from xnav.errors import XNavError
from xnav.settings import plain, structure

METADATA_KEY = "xnav"
FORMAT_VERSION = 1


def _scaling() -> dict[str, Any]:
    return {
        "limit": actions.ACTION_LIMIT,
        "feet_m": actions.FOOT_SCALE_M,
        "joints_rad": actions.JOINT_SCALE_RAD,
        "forward": "times the reference speed",
        "turn_rad_s": actions.TURN_SCALE_RAD_S,
        "trot_hz": gait.TROT_HZ,
    }


@dataclass(frozen=True)
class Manifest:
    kind: Literal["general", "expert", "image-goal"]
    action_space: actions.Space
    """Of a quadruped's actions. Other policies do not read it."""
    inputs: dict[str, str]
    outputs: dict[str, str]
    signals: dict[str, tuple[int, str]]
    """The size and meaning of each part of a reading, or of an expert's observation, in order."""
    training_ranges: dict[str, dict[str, Any]]
    """For each task that it learned from: the robot class's `kind`, `ranges` and `wide` ranges."""
    made_by: list[dict[str, Any]]
    """The command, seed and steps of each stage of training."""
    history: int = 1
    chunk: int = 1
    control_period_s: float | None = CONTROL_DT_S
    action_scaling: dict[str, Any] = field(default_factory=_scaling)
    format_version: int = FORMAT_VERSION

    def departures(self) -> list[str]:
        """The fields in which a general policy differs from what the runtime does."""
        ours = {"control_period_s": CONTROL_DT_S, "action_scaling": json.loads(json.dumps(_scaling()))}
        return [name for name, value in ours.items() if getattr(self, name) != value]

    def to_json(self) -> str:
        return json.dumps(plain(self))

    @classmethod
    def from_json(cls, text: str, source: str) -> "Manifest":
        try:
            content = json.loads(text)
            version = content["format_version"]
        except (ValueError, TypeError, KeyError) as error:
            raise XNavError(f"{source} has no xnav manifest; make it with xnav export") from error
        if version != FORMAT_VERSION:
            raise XNavError(f"{source} has format version {version}; this xnav reads version {FORMAT_VERSION}")
        return structure(cls, content, source)


GENERAL_INTERFACE: dict[str, Any] = {"inputs": unified.INPUTS, "outputs": unified.OUTPUTS, "signals": unified.READING}
