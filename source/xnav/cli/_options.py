"""Options that several verbs share."""

import argparse
import shlex
import sys


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def add_seed_and_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")


def command_line(verb: str) -> str:
    """The command that is running, for the record that a checkpoint keeps."""
    words = sys.argv[1:]
    return shlex.join(["xnav", verb, *(words[1:] if words[:1] == [verb] else words)])


def say(text: str) -> None:
    """Prints at once, even into a pipe. A closed terminal must not stop a run from saving."""
    try:
        print(text, flush=True)
    except OSError:
        sys.stdout = None
