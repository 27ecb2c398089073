"""`python -m xnav`, which torchrun's `-m` also takes."""

from xnav.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
