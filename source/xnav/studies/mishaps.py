"""Things that happen to a robot in mid-episode, which its policy is not told of."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat

from xnav.contract.goal import CONTROL_DT_S
from xnav.evaluation.batched import Driver
from xnav.robots.model import Body
from xnav.sim.mujoco_batch import MujocoBatch
from xnav.tasks.piloting import GeneralDriver
from xnav.tasks.task import NavTask


@dataclass(frozen=True)
class Mishap:
    """The defaults change nothing."""

    knock_deg: float = 0.0
    """The scanner turns on its mount by this much, to the left on every other robot and else to the right."""
    view_deg: Annotated[float, Field(ge=1, le=360)] | None = None
    """The scanner's field of view from then on."""
    payload_share: NonNegativeFloat = 0.0
    """Of the robot's whole mass, spread through its trunk."""
    motor_share: PositiveFloat = 1.0
    """One motor keeps this share of its torque: its gains and its limit. Each robot loses another joint's."""

    def body(self, body: Body, index: int) -> Body:
        grip = next(shape.friction for shape in body.links[-1].shapes if shape.friction)
        body = body.in_use(grip, self.payload_share * sum(link.mass for link in body.links))
        links, share = list(body.links), self.motor_share
        weak = 1 + index % len(body.joints)
        joint = body.joints[weak - 1]
        joint = replace(joint, kp=share * joint.kp, kd=share * joint.kd, effort=share * joint.effort)
        links[weak] = replace(links[weak], joint=joint)
        return replace(body, links=tuple(links))

    def strike(self, task: NavTask, driver: GeneralDriver) -> None:
        sides = 1 - 2 * (torch.arange(task.num_envs) % 2)
        driver.scanner.disturb(math.radians(self.knock_deg) * sides, self.view_deg)
        if self.payload_share or self.motor_share != 1:
            assert isinstance(task.physics, MujocoBatch)
            bodies = [self.body(body, i) for i, body in enumerate(task.scene.bodies)]
            task.physics.rebuild(replace(task.scene, bodies=bodies))

    def during(self, driver: Driver, seconds: float) -> Driver:
        """`driver`, struck after `seconds`. It is never undone, so each robot must run only one episode."""
        assert isinstance(driver, GeneralDriver)
        steps_left = round(seconds / CONTROL_DT_S)

        def drive(task: NavTask) -> torch.Tensor:
            nonlocal steps_left
            if steps_left == 0:
                self.strike(task, driver)
            steps_left -= 1
            return driver(task)

        return drive
