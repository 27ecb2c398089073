"""Where the shipped configs and policies are: inside the package in a wheel, beside `source/` in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1]
CONFIGS = _ROOT / "configs"
ASSETS = _ROOT / "assets"
