"""A batch of different robots: their bodies as the simulator builds them, and as a policy may know them."""

from typing import Any

import numpy as np
import torch

from xnav.contract import actions
from xnav.contract.embodiment import Legs, Wheels, batch
from xnav.robots.model import Body
from xnav.tasks.conditions import draw_conditions, max_payload
from xnav.tasks.settings import Randomization, Wide


class Fleet:
    def __init__(
        self, bodies: list[Body], table: Randomization, wide: Wide, rng: np.random.Generator, device: str
    ) -> None:
        def tensor(values: Any) -> torch.Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=device)

        conditions = [draw_conditions(rng, table, wide, max_payload(body)) for body in bodies]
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
        if self.legs:
            # `Legs` caches these at their first use. Were that inside a compiled step, the second would compile again.
            _ = self.legs.lift, self.legs.spread, self.legs.sag

    def targets(
        self, action: torch.Tensor, phase: torch.Tensor, stride: torch.Tensor, speed: torch.Tensor, space: actions.Space
    ) -> torch.Tensor:
        if isinstance(self.drive, Wheels):
            return self.drive.speeds(actions.twist(action, speed))
        return actions.joint_targets(self.drive, action, phase, stride, space).clamp(self.lower, self.upper)
