"""What was understood of a URDF, in words."""

from collections.abc import Iterator, Mapping

from xnav.contract.embodiment import JOINTS
from xnav.robots.classes import RobotClass
from xnav.robots.urdf.description import Description
from xnav.robots.urdf.family import compare, kind_of, nearest


def _numbers(values: tuple[float, ...]) -> str:
    return " ".join(f"{round(value, 3) + 0.0:.3f}" for value in values)


def understood(description: Description) -> Iterator[str]:
    robot, base, legs = description.robot, description.wheel_base, description.robot.legs
    kind = "quadruped" if base is None else "skid-steer base" if base.wheelbase else "differential base"
    outline = robot.footprint
    yield f"{robot.name}: a {kind} of {description.mass:.2f} kg"
    ends = f"front {outline.front:.3f}, rear {outline.rear:.3f}"
    yield f"  footprint   {outline.length:.3f} x {outline.width:.3f} m ({ends}), {robot.top:.3f} m tall"
    yield f"  base frame  {_numbers(robot.base.xyz)} in '{description.trunk.name}', {robot.height:.3f} m high"
    yield f"  sensor      xyz {_numbers(robot.sensor.xyz)}, rpy {_numbers(robot.sensor.rpy)}"
    yield f"  top speed   {robot.top_speed:.2f} m/s" + (f", {robot.top_turn:.2f} rad/s" if base else "")
    width = max(map(len, description.joint_names))
    if base:
        yield f"  wheels      radius {base.wheels.radius:.3f} m, track {base.track:.3f} m"
        for name, side, sign in zip(description.joint_names, base.sides, base.signs, strict=True):
            yield f"    {name:<{width}}  {('left', 'right')[side]:<5}  sign {sign:+.0f}"
    if legs:
        front, rear = ("forward" if knee > 0 else "backward" for knee in (legs.front_knee, legs.rear_knee))
        yield f"  legs        thigh {legs.thigh:.3f} m, calf {legs.calf:.3f} m, foot radius {legs.foot_radius:.3f} m"
        yield f"  knees       {front} at the front, {rear} at the rear"
        yield f"  gains       kp {robot.motors[0].kp:.1f} N m/rad, kd {robot.motors[0].kd:.2f} N m s/rad"
        yield f"    {'joint':<{width}}  role      sign    zero  stance  effort"
        for motor, servo, role in zip(robot.motors, description.servos, JOINTS, strict=True):
            angles = "".join(f"{_numbers((angle,)):>8}" for angle in (motor.zero, servo.stance))
            role = role.removesuffix("_joint").replace("_", " ")
            yield f"    {motor.name:<{width}}  {role:<8}  {motor.sign:+4.0f}{angles}{motor.effort:8.1f}"
    yield "\nAssumed:" if description.notes else "\nNothing was assumed."
    yield from (f"  - {note}" for note in description.notes)


def against_training(description: Description, classes: Mapping[str, RobotClass]) -> Iterator[str]:
    name, legs = nearest(description, classes), description.robot.legs
    if name is None:
        yield f"The policy was not trained on {kind_of(description)} robots."
        return
    rows = compare(description, classes[name])
    yield f"Against the nearest training ranges, those of {name}:"
    for row in rows:
        mark = "   OUTSIDE" if row.excess else ""
        yield f"  {row.name:<14}{_numbers((row.value,)):>8}   {row.low:g} to {row.high:g}{mark}"
    outside = [row.name for row in rows if row.excess] + ["front knees"] * bool(legs and legs.front_knee > 0)
    if outside:
        yield f"Outside them: {', '.join(outside)}. Run evaluate; if it does badly, train --robot fine-tunes for it."
    else:
        yield "Everything is within them."
