"""Runs `xnav pipeline` from this checkout, whether or not xnav is installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "source"))
    from xnav.cli.main import main

    sys.exit(main(["pipeline", *sys.argv[1:]]))
