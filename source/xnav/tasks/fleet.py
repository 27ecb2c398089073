"""A batch of different robots: their bodies as the simulator builds them, and as a policy may know them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from xnav.contract import actions
from xnav.contract.embodiment import Legs, Wheels, batch
from xnav.contract.goal import CONTROL_DT_S
from xnav.robots.model import Body
from xnav.tasks.settings import Randomization, Wide

_MAX_PAYLOAD_SHARE = 0.45
"""Of the trunk's mass. It spares only the lightest bodies of the wide ranges."""


@dataclass(frozen=True)
class Conditions:
    """What Table C.I varies about one robot, unknown to its policy."""

    friction: tuple[float, float]
    payload: float
    delay_steps: int
    ray_noise: float


def draw_conditions(rng: np.random.Generator, table: Randomization, wide: Wide, max_payload: float) -> Conditions:
    static, dynamic = rng.uniform(*table.static_friction), rng.uniform(*table.dynamic_friction)
    if rng.random() < wide.share:
        static = dynamic = rng.uniform(*wide.friction)
    low, high = wide.motor_delay if rng.random() < wide.share else table.motor_delay
    delay = int(rng.integers(round(low / CONTROL_DT_S), round(high / CONTROL_DT_S) + 1))
    ray_noise = table.ray_noise * (rng.random() ** 2 if rng.random() < wide.share else 1)
    payload = min(rng.uniform(*table.added_mass), max_payload)
    return Conditions((max(static, dynamic), dynamic), payload, delay, ray_noise)


class Fleet:
    def __init__(
        self, bodies: list[Body], table: Randomization, wide: Wide, rng: np.random.Generator, device: str
    ) -> None:
        def tensor(values: Any) -> torch.Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=device)

        conditions = [draw_conditions(rng, table, wide, _MAX_PAYLOAD_SHARE * body.links[0].mass) for body in bodies]
        self.bodies = [body.in_use(c.friction, c.payload) for body, c in zip(bodies, conditions, strict=True)]
        self.drive: Legs | Wheels = batch([body.drive for body in bodies], tensor)  # type: ignore[type-var]
        self.legs = self.drive if isinstance(self.drive, Legs) else None
        self.footprint = batch([body.footprint for body in bodies], tensor)
        self.height = tensor([body.height for body in bodies])
        self.nose = tensor([body.nose for body in bodies])
        self.delay = tensor([c.delay_steps for c in conditions]).long()
        self.ray_noise = tensor([[c.ray_noise] for c in conditions])
        self.max_delay = max(c.delay_steps for c in conditions)
        servos = tensor([[(j.kp, j.kd, j.effort, *j.limits) for j in body.joints] for body in bodies])
        self.kp, self.kd, self.effort, self.lower, self.upper = (column.contiguous() for column in servos.unbind(-1))
        self.stance = self.legs.stance if self.legs else torch.zeros_like(self.kp)
        motors = ("motor_p_gain", "motor_d_gain", "motor_torque") if self.legs else ("acceleration", "turn_response")
        self.physics = tensor(
            [
                (
                    c.delay_steps / 2 - 1,
                    3 * (c.friction[1] - 0.8),
                    c.payload - 1,
                    *(b.parameters[n] - 1 for n in motors),
                )
                for b, c in zip(bodies, conditions, strict=True)
            ]
        )
        """The hidden values that matter most, scaled for the critic."""

    def targets(
        self, action: torch.Tensor, phase: torch.Tensor, stride: torch.Tensor, speed: torch.Tensor, space: actions.Space
    ) -> torch.Tensor:
        if isinstance(self.drive, Wheels):
            return self.drive.speeds(actions.twist(action, speed))
        return actions.joint_targets(self.drive, action, phase, stride, space).clamp(self.lower, self.upper)
