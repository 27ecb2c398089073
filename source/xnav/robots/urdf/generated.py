"""A generated body as a user would bring it: through its written URDF."""

import tempfile
from dataclasses import replace
from pathlib import Path

from xnav.contract.embodiment import Wheels
from xnav.robots.model import Body
from xnav.robots.urdf import Description, read_robot
from xnav.robots.urdf_writer import to_urdf


def describe_body(body: Body) -> Description:
    """Its motors act as they were drawn, which neither a URDF nor the `robot` of the description tells."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.urdf"
        path.write_text(to_urdf(body, "generated"), encoding="utf-8")
        description = read_robot(path)
    joints = {link.name: link.joint for link in body.links if link.joint}
    servos = tuple(
        replace(servo, kp=joints[servo.piece].kp, kd=joints[servo.piece].kd, armature=joints[servo.piece].armature)
        for servo in description.servos
    )
    base = description.wheel_base
    if base and isinstance(body.drive, Wheels):
        base = replace(base, wheels=body.drive)
    return replace(description, servos=servos, wheel_base=base)
