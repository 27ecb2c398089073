"""What was understood of a URDF: enough to drive the robot, and to simulate it."""

from dataclasses import dataclass

from xnav.contract.embodiment import Wheels
from xnav.contract.robot import Robot
from xnav.robots.urdf.shapes import Collider
from xnav.robots.urdf.tree import Piece, Tree, posed, root_of


@dataclass(frozen=True)
class Servo:
    """Torque = kp (target - angle) - kd speed, or kd (target - speed) where kp is zero."""

    piece: str
    """The piece that it turns."""
    kp: float
    kd: float
    effort: float
    armature: float
    stance: float = 0.0
    """The joint's own angle when the robot stands."""


@dataclass(frozen=True)
class WheelBase:
    wheels: Wheels
    """With the track that turning acts as if it had."""
    track: float
    """As measured."""
    wheelbase: float
    """From the first axle to the last: zero for a differential drive."""
    sides: tuple[int, ...]
    """For each servo: 0 on the left, 1 on the right."""
    signs: tuple[float, ...]
    """For each servo: +1 where a positive speed drives forward."""
    top_spin: float
    """rad/s."""
    acceleration: float
    """m/s²."""


@dataclass(frozen=True)
class Description:
    robot: Robot
    tree: Tree
    """The trunk, and one piece for each servo."""
    servos: tuple[Servo, ...]
    """A quadruped's are in the order of `robot.motors`."""
    wheel_base: WheelBase | None
    notes: tuple[str, ...]
    """What had to be assumed."""

    @property
    def trunk(self) -> Piece:
        return root_of(self.tree)

    @property
    def mass(self) -> float:
        return sum(piece.mass.kg for piece in self.tree.values())

    @property
    def joint_names(self) -> list[str]:
        """In the order of `servos`."""
        return [self.tree[servo.piece].joint.name for servo in self.servos]


def in_stance(tree: Tree, servos: tuple[Servo, ...]) -> Tree:
    return posed(tree, {tree[servo.piece].joint.name: servo.stance for servo in servos})


@dataclass(frozen=True)
class Drive:
    """What the legs or the wheels settle, before the rest of the robot is measured."""

    tree: Tree
    servos: tuple[Servo, ...]
    base: tuple[float, float, float]
    """The base frame's origin, in the root frame."""
    height: float
    top_speed: float
    top_turn: float
    swept: tuple[Collider, ...] = ()
    """Further room that the stance takes."""
