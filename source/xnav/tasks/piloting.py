"""Drives a task's robots with the general policy, from the sensors that a real robot has."""

import torch

from xnav.contract import goal, signals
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
        self._network, self.scanner, self._safety_stop = network, scanner, safety_stop
        self.pilot = Pilot(task.fleet.footprint, task.fleet.legs, history, chunk)

    def __call__(self, task: NavTask, senses: Senses | None = None) -> torch.Tensor:
        senses, pilot = senses or Senses(task), self.pilot
        pilot.reset(task.steps == 0)
        self.sweep = self.scanner(task.surroundings, task.pose, task.steps)
        pilot.memory.update(task.pose, goal.CONTROL_DT_S, self.sweep)
        if pilot.legged:
            parts = {"attitude": senses.attitude, "legs": senses.legs, "clock": signals.clock(task.phase, task.stride)}
        else:
            parts = {"odometry": senses.odometry}
        errand = safety.Errand(task.goal, length(task.goal), task.mission.speed, task.resting)
        decision = safety.decide(pilot, self._network, parts, errand, pilot.velocity[:, 0], self._safety_stop)
        task.resting = decision.still
        return decision.action
