"""Drives a task's robots with the general policy, from the sensors that a real robot has."""

import torch

from xnav.contract import gait, goal, signals
from xnav.contract.frames import length
from xnav.contract.pilot import Network, Pilot
from xnav.runtime import safety
from xnav.tasks.scanner import Scanner
from xnav.tasks.senses import Senses
from xnav.tasks.task import NavTask


class GeneralDriver:
    def __init__(
        self, task: NavTask, network: Network, history: int, chunk: int, scanner: Scanner, safety_stop: bool = False
    ) -> None:
        self._network, self._scanner, self._safety_stop = network, scanner, safety_stop
        self.pilot = Pilot(task.fleet.footprint, task.fleet.legs, history, chunk)

    def __call__(self, task: NavTask, senses: Senses | None = None) -> torch.Tensor:
        senses, pilot, footprint = senses or Senses(task), self.pilot, task.fleet.footprint
        pilot.reset(task.steps == 0)
        self.sweep = self._scanner(task.surroundings, task.pose, task.steps)
        pilot.memory.update(task.pose, goal.CONTROL_DT_S, self.sweep)
        speed = task.mission.speed
        if task.fleet.legs is None:
            action = pilot.step(self._network, {"odometry": senses.odometry}, task.goal, speed, task.pace)
            if self._safety_stop:
                pilot.action = action = safety.guard_wheels(footprint, pilot.memory, action, speed)[0]
            return action
        if self._safety_stop:
            speed, halt = safety.guard_legs(footprint, pilot.memory, speed, pilot.velocity[:, 0], pilot.bearing)
            task.resting = task.resting | halt
        parts = {"attitude": senses.attitude, "legs": senses.legs, "clock": signals.clock(task.phase, task.stride)}
        action = pilot.step(self._network, parts, task.goal, speed, goal.pace(speed, length(task.goal), task.resting))
        task.resting = gait.settled(task.resting, pilot.velocity)
        return action
