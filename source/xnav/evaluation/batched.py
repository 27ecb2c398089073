"""Runs the protocol on generated bodies, many at once, in the task's own simulator."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.outcome import Outcome
from xnav.evaluation.records import PATH_EVERY_STEPS, Record
from xnav.evaluation.trial import PHYSICS_SUBSTEPS, Trial
from xnav.learning.expert import Expert
from xnav.robots.model import Body
from xnav.runtime.policy import Policy
from xnav.seeds import Draw, Stream, generator
from xnav.tasks.fleet import Fleet
from xnav.tasks.missions import EpisodeList
from xnav.tasks.piloting import GeneralDriver
from xnav.tasks.scanner import Scanner
from xnav.tasks.senses import Senses
from xnav.tasks.settings import Randomization, TaskSettings, Wide
from xnav.tasks.simulation import simulate
from xnav.tasks.task import NavTask
from xnav.viewing.scene import Frame, pose_body
from xnav.worlds import people
from xnav.worlds.episodes import Episode

_SLICE = 32


Driver = Callable[[NavTask], torch.Tensor]
"""Gives the robots' next actions."""


def expert_driver(expert: Expert, device: str) -> Driver:
    actor = expert.actor(device)
    return lambda task: actor(task.read(Senses(task, timeless=True), "policy"))


def exported_driver(task: NavTask, policy: Policy, scan_fov: float, safety_stop: bool, blind: bool) -> Driver:
    def network(inputs: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        # ONNX Runtime skips the robots that are done, in slices that stay within the CPU's cache.
        busy, arrays = np.flatnonzero(~task.idle), {name: value.cpu().numpy() for name, value in inputs.items()}
        slices = np.array_split(busy, -(-len(busy) // _SLICE))
        parts = zip(*(policy({name: array[rows] for name, array in arrays.items()}) for rows in slices), strict=True)
        places = np.searchsorted(busy, np.arange(task.num_envs)).clip(max=len(busy) - 1)
        actions, velocity, bearing = (torch.from_numpy(np.concatenate(p)[places]).to(task.device) for p in parts)
        return actions, velocity, bearing

    scanner = Scanner(task.fleet.nose, task.fleet.ray_noise, scan_fov, blind)
    return GeneralDriver(task, network, policy.manifest.history, policy.manifest.chunk, scanner, safety_stop)


def protocol_task(settings: TaskSettings, trial: Trial, bodies: list[Body], device: str) -> NavTask:
    """Of a policy's `settings`, only its signals and actions are kept: the rest is the protocol's."""
    settings = replace(settings, randomization=Randomization(), wide=Wide(share=0), substeps=PHYSICS_SUBSTEPS)
    rng = {draw: generator(Stream.EVALUATION, trial.seed, draw) for draw in Draw}
    torch.manual_seed(int(rng[Draw.NOISE].integers(2**62)))
    ground = trial.ground(legged=settings.robot.kind == "quadruped")
    episodes = [trial.episode(i, bodies[i % len(bodies)].footprint) for i in range(trial.episodes)]
    fleet = Fleet(bodies, settings.randomization, settings.wide, rng[Draw.PHYSICS], device)
    missions = EpisodeList(episodes, bodies, ground, rng[Draw.EPISODES], device)
    return NavTask(settings, fleet, missions, ground, np.full(len(bodies), ground is not None), rewarded=False)


def run(
    task: NavTask, physics: str, driver: Driver, show: Callable[[Frame], None] | None = None
) -> Iterator[tuple[int, Record]]:
    """Yields each episode's number and record as it ends. `show` is given each step of the first robot."""
    missions = task.missions
    assert isinstance(missions, EpisodeList)
    episodes, left = missions.episodes, len(missions.episodes)
    paths = [[episode.start] for episode in episodes]
    with simulate(task, physics) as step, torch.no_grad():
        while left:
            index, steps = missions.index.cpu().numpy(), task.steps.cpu().numpy() + 1
            if show:
                show(_frame(task, episodes[index[0]], paths[index[0]]))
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


def _frame(task: NavTask, episode: Episode, path: list[np.ndarray]) -> Frame:
    """The first robot, with its course moved to where it lies on the ground."""
    state, around = task.state, task.surroundings
    first = (state.position, state.quat, state.joint_position, around.origin, around.people)
    position, quat, angles, origin, crowd = (values[0].cpu().numpy() for values in first)
    obstacles = np.vstack([episode.course.layout.obstacles, people.obstacles(crowd)])
    obstacles[:, :2] += origin
    robot, walked = pose_body(task.fleet.bodies[0], position, quat, angles), np.array(path)[:, :2] + origin
    return Frame(robot, position, obstacles, episode.course.goal + origin, walked, task.scene.ground)
