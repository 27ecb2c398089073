"""Runs the protocol on generated bodies, many at once, in the task's own simulator."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch

from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.outcome import Outcome
from xnav.evaluation.records import PATH_EVERY_STEPS, Record
from xnav.evaluation.trial import PHYSICS_SUBSTEPS, Trial
from xnav.learning.expert import Expert
from xnav.robots.model import Body
from xnav.seeds import Draw, Stream, generator
from xnav.tasks.fleet import Fleet
from xnav.tasks.missions import EpisodeList
from xnav.tasks.senses import Senses
from xnav.tasks.settings import Randomization, TaskSettings, Wide
from xnav.tasks.simulation import simulate
from xnav.tasks.task import NavTask


class Driver(Protocol):
    def __call__(self, task: NavTask) -> torch.Tensor:
        """The robots' next actions."""


class ExpertDriver:
    def __init__(self, expert: Expert, device: str, blind: bool = False) -> None:
        self._actor, self._blind = expert.actor(device), blind

    def __call__(self, task: NavTask) -> torch.Tensor:
        return self._actor(task.read(Senses(task, blind=self._blind, timeless=True), "policy"))


def protocol_task(settings: TaskSettings, trial: Trial, bodies: list[Body], device: str) -> NavTask:
    """Of a policy's `settings`, only its signals and actions are kept: the rest is the protocol's."""
    settings = replace(settings, randomization=Randomization(), wide=Wide(share=0), substeps=PHYSICS_SUBSTEPS)
    rng = {draw: generator(Stream.EVALUATION, trial.seed, draw) for draw in Draw}
    torch.manual_seed(int(rng[Draw.NOISE].integers(2**62)))
    ground = trial.ground(legged=settings.robot.kind == "quadruped")
    episodes = [trial.episode(i, bodies[i % len(bodies)].footprint) for i in range(trial.episodes)]
    fleet = Fleet(bodies, settings.randomization, settings.wide, rng[Draw.PHYSICS], device)
    missions = EpisodeList(episodes, bodies, ground, rng[Draw.EPISODES], device)
    return NavTask(settings, fleet, missions, ground, np.full(len(bodies), ground is not None))


def run(task: NavTask, physics: str, driver: Driver, watch: Callable[[], None] | None = None) -> Iterator[tuple[int, Record]]:
    """Yields each episode's number and record as it ends. `watch` is called before every step."""
    missions = task.missions
    assert isinstance(missions, EpisodeList)
    episodes, left = missions.episodes, len(missions.episodes)
    paths = [[episode.start] for episode in episodes]
    with simulate(task, physics) as step, torch.no_grad():
        while left:
            if watch:
                watch()
            index, steps = missions.index.cpu().numpy(), task.steps.cpu().numpy() + 1
            task.idle = index >= len(episodes)
            transition = step(driver(task))
            pose, outcome = transition.pose.cpu().numpy(), transition.outcome.cpu().numpy()
            sampled = (steps % PATH_EVERY_STEPS == 0) | (outcome != Outcome.RUNNING)
            for robot in np.flatnonzero(sampled & ~task.idle):
                i, body = index[robot], task.fleet.bodies[robot]
                if outcome[robot] != Outcome.DIVERGED:
                    paths[i].append(pose[robot].copy())
                if outcome[robot] != Outcome.RUNNING:
                    ending = (Outcome(outcome[robot]), np.array(paths[i]), steps[robot] * CONTROL_DT_S)
                    yield i, Record(episodes[i], body.footprint, *ending, body.parameters)
                    left -= 1
