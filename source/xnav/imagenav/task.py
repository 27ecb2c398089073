"""The image-goal task for training: a new body, house and goal for each episode, and the reward of Eq. 1."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from xnav.contract.frames import wrap
from xnav.contract.image_goal import SUCCESS_M, Action
from xnav.errors import XNavError
from xnav.imagenav.gltf import read_scenes
from xnav.imagenav.houses import draw_houses
from xnav.imagenav.settings import ImageNavSettings, RewardSettings
from xnav.imagenav.walkers import Episodes, Site, Walkers
from xnav.seeds import Stream

_REDRAWS = 20


def training_site(settings: ImageNavSettings, seed: int, part: int, device: str) -> Site:
    if settings.scenes:
        return Site(read_scenes(Path(settings.scenes)), device)
    return Site(draw_houses(Stream.TRAINING, seed, settings.houses, part), device)


def reward(
    c: RewardSettings, before: tuple[Tensor, Tensor], after: tuple[Tensor, Tensor], stopped: Tensor, collided: Tensor
) -> Tensor:
    """`before` and `after` are each the distance to the goal, and the angle from the heading of its photo."""
    was, angle = (torch.where(distance > c.r_g, math.pi, off) for distance, off in (before, after))
    sparse = c.c_s * (after[0] < c.r_g) + c.c_a * (angle < math.radians(c.theta_g_deg))
    return stopped * sparse + (before[0] - after[0]) + (was - angle) - c.slack - c.collision * collided


@dataclass(frozen=True)
class Transition:
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    success: Tensor
    restarted: Tensor
    """The rows that ended, and have begun again."""


class ImageNavTask:
    num_actions = 1
    """An action is one whole number."""

    def __init__(self, settings: ImageNavSettings, site: Site, num_envs: int, rng: np.random.Generator) -> None:
        self.settings, self.num_envs, self.device, self.rng = settings, num_envs, site.device, rng
        self.walkers = Walkers(site, num_envs, settings.image_size, settings.path_length)
        self._ends = torch.zeros(3, device=site.device)
        self._photos = torch.zeros(num_envs, *[settings.image_size] * 2, 3, dtype=torch.uint8, device=site.device)
        self.restart(self.walkers.everyone)

    def restart(self, rows: Tensor) -> None:
        s, scenes = self.settings, len(self.walkers.site.names)
        for _ in range(_REDRAWS):
            if not len(rows):
                return
            episodes = Episodes.draw(self.rng, len(rows), scenes, s.bodies, s.other_camera_share)
            rows = rows[~self.walkers.begin(rows, episodes)]
        raise XNavError("the scenes have no path of {:g} to {:g} m for these bodies".format(*s.path_length))

    def observe(self) -> dict[str, Tensor]:
        """Call it after each step: a new episode's photo is taken here."""
        walkers = self.walkers
        if len(new := (walkers.steps == 0).nonzero()[:, 0]):
            self._photos = self._photos.index_put((new,), walkers.photograph_goal(new).image)
        image = walkers.look(walkers.everyone).image
        return {"image": image, "goal_image": self._photos, "last_action": walkers.last_action.clone()}

    def step(self, actions: Tensor) -> Transition:
        walkers, before = self.walkers, self.progress()
        collided, stopped = walkers.step(walkers.everyone, actions), actions == Action.STOP
        earned = reward(self.settings.reward, before, self.progress(), stopped, collided)
        success, late = stopped & (walkers.distance <= SUCCESS_M), ~stopped & (walkers.steps >= self.settings.max_steps)
        self._ends += torch.stack([success, stopped & ~success, late]).sum(1)
        self.restart(rows := (stopped | late).nonzero()[:, 0])
        return Transition(earned, stopped, late, success, rows)

    def progress(self) -> tuple[Tensor, Tensor]:
        """The distance to the goal, and the angle from the heading of its photo."""
        return self.walkers.distance.clone(), wrap(self.walkers.pose[:, 2] - self.walkers.goal[:, 2]).abs()

    def drain_log(self) -> dict[str, float]:
        """Each outcome's count since the last call."""
        counts, self._ends = self._ends.tolist(), torch.zeros_like(self._ends)
        return {f"Episodes/{name}": n for name, n in zip(("success", "missed", "timeout"), counts, strict=True)}
