"""Where each robot goes next: up and down the curriculum in training, or through a fixed list in evaluation."""

import math
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from xnav.contract.arrays import constant
from xnav.contract.embodiment import Footprint, batch, scalars
from xnav.contract.goal import CONTROL_DT_S
from xnav.robots.model import Body
from xnav.sim.geometry import Surroundings
from xnav.tasks.settings import CurriculumSettings, Wide
from xnav.worlds.episodes import Course, Episode, draw_course
from xnav.worlds.ground import ROUGH_SLACK_M, Ground
from xnav.worlds.parallel import MANY_COURSES, share_out
from xnav.worlds.paths import ROUTE_CELL_M

_SIZES = 8
_STARTS = 128


@dataclass(frozen=True)
class Mission:
    """One episode for each robot."""

    course: Tensor
    origin: Tensor
    """`[N, 2]`: where on the ground the course lies."""
    start: Tensor
    """`[N, 3]`: x, y and yaw in the course."""
    speed: Tensor
    limit_s: Tensor
    stays: Tensor
    """Whether the episode goes on after success."""
    halt_s: Tensor
    """`[N, 2]`: the robot must stand between these times."""

    def where(self, mask: Tensor, other: "Mission") -> "Mission":
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return Mission(*(torch.where(mask.view(-1, *[1] * (a.ndim - 1)), a, b) for a, b in pairs))


class Missions(Protocol):
    surroundings: Surroundings

    def next(self, ended: Tensor, goal_distance: Tensor) -> Mission:
        """New missions. Only the rows of `ended` are used."""


def uniform(bounds: tuple[float, float], *shape: int, device: torch.device | str) -> Tensor:
    return torch.empty(shape, device=device).uniform_(*bounds)


def draw_surroundings(
    footprints: Footprint,
    worlds: list[str],
    lengths: tuple[float, float],
    variety: int,
    ground: Ground | None,
    rng: np.random.Generator,
    device: str,
) -> tuple[Surroundings, Tensor]:
    """`variety` courses of each world for each group of robots of like width, and each robot's first course.

    A group's courses are made for its largest robot, so every goal is reachable for all of them.
    """
    count = len(footprints.front)
    first, berths = np.zeros(count, dtype=int), list[float]()
    groups = np.array_split(np.argsort(footprints.berth), min(_SIZES, count))
    total, jobs = len(groups) * len(worlds) * variety, []
    for group in groups:
        first[group] = len(berths)
        largest = scalars(Footprint, **{f.name: getattr(footprints, f.name)[group].max() for f in fields(Footprint)})
        # Jobs that may run side by side have a stream each, so that the number of cores changes nothing.
        streams = rng.spawn(len(worlds)) if total >= MANY_COURSES else [rng] * len(worlds)
        jobs += [(stream, world, largest, lengths, variety) for stream, world in zip(streams, worlds, strict=True)]
        berths += [float(footprints.berth[group].mean())] * len(worlds) * variety
    courses = [course for drawn in share_out(_draw_courses, jobs, total) for course in drawn]
    return Surroundings(courses, berths, ground, count, device), torch.tensor(first, device=device)


def _draw_courses(
    rng: np.random.Generator, world: str, largest: Footprint, lengths: tuple[float, float], count: int
) -> list[Course]:
    return [draw_course(rng, world, largest, lengths, _STARTS, ROUTE_CELL_M) for _ in range(count)]


def on_rough(settings: CurriculumSettings, count: int) -> np.ndarray:
    return np.arange(count) < settings.rough_share * count


def _origins(rough: Tensor, ground: Ground | None, shifts: Tensor) -> Tensor:
    centre = constant(ground.rough_centre if ground else (0, 0), shifts)
    return (centre + ROUGH_SLACK_M * shifts) * rough[:, None]


class Curriculum:
    """A robot moves up a level after ending near its goal, and down after ending far from it.

    Past the last level it goes to a random one, so that nothing is forgotten.
    """

    def __init__(
        self,
        settings: CurriculumSettings,
        wide: Wide,
        bodies: list[Body],
        ground: Ground | None,
        rng: np.random.Generator,
        device: str,
        variety: int | None = None,
    ) -> None:
        self._settings, self._wide, self._ground = settings, wide, ground
        self._variety = variety or min(max(len(bodies) // 32, 1), 48)
        footprints = batch([body.footprint for body in bodies])
        self.surroundings, self._first = draw_surroundings(
            footprints, self._settings.levels, self._settings.path_length, self._variety, ground, rng, device
        )
        self._starts = self.surroundings.tensor([course.starts for course in self.surroundings.courses])
        self._lengths = self.surroundings.tensor([course.lengths for course in self.surroundings.courses])
        self._on_rough = torch.tensor(on_rough(settings, len(bodies)), device=device)
        self.level = torch.zeros_like(self._first)

    def scatter(self) -> None:
        """Spreads the robots over all levels, for a policy that is past the first."""
        self.level.random_(len(self._settings.levels))

    def next(self, ended: Tensor, goal_distance: Tensor) -> Mission:
        c, count, device = self._settings, len(ended), ended.device
        level = self.level + (goal_distance < c.sigma_close).long() - (goal_distance > c.sigma_far).long()
        level = torch.where(level >= len(c.levels), torch.randint_like(level, len(c.levels)), level.clamp(min=0))
        self.level = torch.where(ended, level, self.level)
        course = self._first + self.level * self._variety + torch.randint_like(level, self._variety)

        pick, heading, wide, stay, halt, halt_at, halt_for = torch.rand(7, count, device=device)
        speeds = uniform(self._wide.speed, count, device=device), uniform(c.speed, count, device=device)
        speed = torch.where(wide < self._wide.share, *speeds)
        # Starts are sorted by distance; a slow robot gets one that it can walk in time.
        in_reach = (self._lengths[course] <= (0.6 * c.episode_s * speed)[:, None]).sum(1).clamp(min=4)
        start = self._starts[course, (pick * in_reach).long().clamp(max=_STARTS - 1)]
        halt_from = 4 * halt_at * (halt < c.halt_share)
        return Mission(
            course=course,
            origin=_origins(self._on_rough, self._ground, uniform((-1, 1), count, 2, device=device)),
            start=torch.cat([start, math.tau * heading[:, None]], 1),
            speed=speed,
            limit_s=torch.full_like(speed, c.episode_s),
            stays=stay < c.stay_share,
            halt_s=torch.stack([halt_from, halt_from + (0.3 + 1.5 * halt_for) * (halt < c.halt_share)], 1),
        )


class EpisodeList:
    """Robot `i` of `N` runs episodes `i`, `i + N` and so on, and then idles through its last one again."""

    def __init__(
        self, episodes: list[Episode], bodies: list[Body], ground: Ground | None, rng: np.random.Generator, device: str
    ) -> None:
        self.episodes, count = episodes, len(bodies)
        berths = [float(bodies[i % count].footprint.berth) for i in range(len(episodes))]
        self.surroundings = Surroundings([e.course for e in episodes], berths, ground, count, device)
        tensor = self.surroundings.tensor
        self._starts = tensor([episode.start for episode in episodes])
        self._speeds, self._limits = tensor([(episode.speed, episode.limit_s) for episode in episodes]).T
        rough = torch.full((len(episodes),), ground is not None, device=device)
        self._origins = _origins(rough, ground, tensor(rng.uniform(-1, 1, (len(episodes), 2))))
        self.index = torch.arange(count, device=device) - count
        """Each robot's episode. It is past the list's end once that robot is done."""

    def next(self, ended: Tensor, goal_distance: Tensor) -> Mission:
        self.index = self.index + len(ended) * ended
        i = torch.where(self.index < len(self._starts), self.index, self.surroundings.course)
        never = torch.zeros(len(i), 2, device=i.device) - CONTROL_DT_S
        return Mission(i, self._origins[i], self._starts[i], self._speeds[i], self._limits[i], never[:, 0] > 0, never)
