"""Export a checkpoint as one self-describing ONNX file, checked against the torch model."""

import argparse
from pathlib import Path

from xnav.errors import XNavError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        "--checkpoint",
        default="general",
        help="a checkpoint of distill or train, 'general' (the default), or a shipped expert's class",
    )
    parser.add_argument("--out", type=Path, help="(default: beside the checkpoint, or under outputs/ if it is shipped)")
    parser.add_argument("--torchscript", action="store_true", help="also write TorchScript, with the suffix .ts")


def run(args: argparse.Namespace) -> None:
    from xnav.learning.expert import shipped_expert
    from xnav.learning.export import Exportable
    from xnav.learning.student import SHIPPED
    from xnav.robots.classes import class_names

    shipped = {"general": SHIPPED} | {name: shipped_expert(name) for name in class_names()}
    source = shipped.get(args.policy, Path(args.policy))
    out = args.out or (Path("outputs", source.name) if args.policy in shipped else source).with_suffix(".onnx")
    if out.suffix.lower() != ".onnx":
        raise XNavError(f"--out {out} must end in .onnx")
    policy = Exportable.load(source)
    writers = {out: policy.write_onnx} | (
        {out.with_suffix(".ts"): policy.write_torchscript} if args.torchscript else {}
    )
    for path, write in writers.items():
        difference = write(path)
        print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). It is within {difference:.1e} of the torch model.")
