"""Every setting of a training task. `configs/tasks` and `configs/presets` lay their values over these.

The classes are not frozen, because Isaac Lab's own command line sets their fields.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from xnav.contract.actions import Space
from xnav.contract.goal import CONTROL_DT_S
from xnav.errors import XNavError
from xnav.paths import CONFIGS
from xnav.robots.classes import RobotClass, class_file
from xnav.robots.model import Body
from xnav.seeds import Stream
from xnav.settings import Range, merge, parse_overrides, read_yaml, structure
from xnav.tasks.agent import AgentSettings
from xnav.tasks.reward import RewardSettings
from xnav.worlds.generators import WORLDS

Share = Annotated[float, Field(ge=0, le=1)]
PhysicsName = Literal["newton_mjwarp", "ovphysx", "isaacsim_physx", "mujoco"]


@dataclass
class Randomization:
    """X-Nav's Table C.I. Each noise is the half width of a uniform draw."""

    static_friction: Range = (0.7, 1.1)
    dynamic_friction: Range = (0.6, 1.0)
    added_mass: Range = (0.0, 2.0)
    push_speed: Range = (-0.5, 0.5)
    push_interval: Range = (4.0, 8.0)
    motor_delay: Range = (0.02, 0.08)
    ray_noise: NonNegativeFloat = 0.1
    linear_velocity_noise: NonNegativeFloat = 0.1
    angular_velocity_noise: NonNegativeFloat = 0.1
    gravity_noise: NonNegativeFloat = 0.05
    joint_position_noise: NonNegativeFloat = 0.01
    joint_velocity_noise: NonNegativeFloat = 1.0

    def __post_init__(self) -> None:
        for name in ("static_friction", "dynamic_friction", "added_mass", "push_interval", "motor_delay"):
            if getattr(self, name)[0] < 0:
                raise XNavError(f"{name} cannot be negative")
        if self.motor_delay[1] > 1:
            raise XNavError("motor_delay is in seconds, and at most 1")


@dataclass
class Wide:
    """Conditions beyond the paper's tables, for real robots."""

    share: Share = 0.3
    """Of bodies, and separately of frictions, delays and speeds, that come from the wide ranges. As many scanners
    have less noise than the table's."""
    friction: Range = (0.3, 1.25)
    motor_delay: Range = (0.0, 0.06)
    speed: Range = (0.1, 1.1)


@dataclass
class CurriculumSettings:
    levels: list[str] = field(default_factory=lambda: ["sparse", "course", "indoor", "thicket"])
    sigma_close: float = 0.5
    sigma_far: float = 3.0
    speed: Range = (0.5, 1.0)
    path_length: Range = (1.0, 7.5)
    episode_s: PositiveFloat = 12.0
    end_is_final: bool = False
    """Whether the value after the last second is zero. Otherwise the end is a time-out."""
    stay_share: Share = 0.1
    """Of episodes that go on after success. The others end there, and spend no samples on standing."""
    halt_share: Share = 0.15
    """Of episodes in which the robot is told to stand for a while on the way."""
    rough_share: Share = 0.0
    """Of robots on rough ground. At zero the ground is a plane."""

    def __post_init__(self) -> None:
        if not self.levels or not set(self.levels) <= set(WORLDS):
            raise XNavError(f"levels must be a list from {', '.join(WORLDS)}")


@dataclass
class ObservationSettings:
    """The signals that the actor reads, and the further ones that only the critic reads."""

    policy: list[str] = field(
        default_factory=lambda: [
            *("attitude", "velocity", "odometry", "legs", "actions", "clock", "rhythm"),
            *("goal", "speed", "route", "proximity", "outline", "build"),
        ]
    )
    critic: list[str] = field(default_factory=lambda: ["time_left", "situation", "contacts", "physics", "heights"])
    x_scan: PositiveFloat = 2.5
    y_scan: PositiveFloat = 2.5
    height_points: PositiveInt = 5
    """Along each side of the height scan."""


@dataclass
class TaskSettings:
    robot: RobotClass
    reward: RewardSettings = field(default_factory=RewardSettings)
    randomization: Randomization = field(default_factory=Randomization)
    wide: Wide = field(default_factory=Wide)
    curriculum: CurriculumSettings = field(default_factory=CurriculumSettings)
    observations: ObservationSettings = field(default_factory=ObservationSettings)
    actions: Space = "feet"
    substeps: PositiveInt = 2
    """Physics steps in one control step of 20 ms."""
    bodies: NonNegativeInt = 0
    """The most distinct bodies to train on. At zero, every environment of every rank and resumed run has its own."""

    def __post_init__(self) -> None:
        if self.curriculum.rough_share and self.robot.kind != "quadruped":
            raise XNavError("rough ground is for quadrupeds; set env.curriculum.rough_share=0")

    @property
    def physics_dt(self) -> float:
        return CONTROL_DT_S / self.substeps

    def training_bodies(self, count: int, seed: int, part: int) -> list[Body]:
        """One for each of `count` environments. Under a limit, all of a seed's parts share the same ones."""
        if not self.bodies:
            return self.robot.bodies(count, Stream.TRAINING, seed, self.wide.share, part)
        pool = self.robot.bodies(min(self.bodies, count), Stream.TRAINING, seed, self.wide.share)
        return [pool[i % len(pool)] for i in range(count)]


@dataclass
class Settings:
    env: TaskSettings
    agent: AgentSettings = field(default_factory=AgentSettings)
    physics: PhysicsName = "newton_mjwarp"


def _names(folder: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / folder).glob("*.yaml"))


def task_names() -> list[str]:
    return _names("tasks")


def _shipped(folder: str, name: str) -> dict[str, Any]:
    if name not in _names(folder):
        raise XNavError(f"unknown {folder[:-1]} '{name}'; choose from {', '.join(_names(folder))}")
    return read_yaml(CONFIGS / folder / f"{name}.yaml")


def task_robot(task: str) -> str:
    """The name of the robot class that a task trains."""
    return str(_shipped("tasks", task)["env"]["robot"])


def _with_class(layer: dict[str, Any]) -> dict[str, Any]:
    """A layer may give its robot class by name or by file."""
    env = layer.get("env")
    if isinstance(env, dict) and isinstance(env.get("robot"), str):
        return merge(layer, {"env": {"robot": {"wide": {}} | read_yaml(class_file(env["robot"]))}})
    return layer


def override_layers(overrides: list[str], sections: tuple[str, ...]) -> list[dict[str, Any]]:
    """Those `sections` of each preset that the overrides name, and then the other overrides."""
    changes = parse_overrides(overrides)
    presets = [_shipped("presets", name) for name in str(changes.pop("presets", "")).split(",") if name]
    return [*({key: preset[key] for key in sections if key in preset} for preset in presets), changes]


def load_settings(task: str, overrides: list[str], base: dict[str, Any] | None = None) -> Settings:
    """The task's settings, or `base` where a run is resumed, under the overrides."""
    layers = (base or _shipped("tasks", task), *override_layers(overrides, ("env", "agent", "physics")))
    return structure(Settings, merge({}, *map(_with_class, layers)))
