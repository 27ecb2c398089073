"""A batch of camera robots, each on its way to its own goal. Every method takes the rows that it concerns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
import warp as wp
from torch import Tensor

from xnav.contract.image_goal import Action
from xnav.imagenav import floor_kernels as kernels
from xnav.imagenav.bodies import CAMERA, HEIGHT, STEP, Bodies
from xnav.imagenav.cameras import Cameras
from xnav.imagenav.floors import Floors
from xnav.imagenav.renderer import Renderer, Views
from xnav.imagenav.scene import Scene
from xnav.sim.launching import launch


class Site:
    """Scenes, ready to be seen and walked in."""

    def __init__(self, scenes: Sequence[Scene], device: str) -> None:
        self.names, self.device = [scene.name for scene in scenes], torch.device(device)
        self.floors, self.render = Floors(scenes, device), Renderer(scenes, device)


@dataclass(frozen=True)
class Episodes:
    scene: np.ndarray
    body: np.ndarray
    """`[n, 6]`."""
    goal_optics: np.ndarray
    """`[n, 3]`: of the camera that takes the goal's photo."""
    seed: np.ndarray
    """Decides whatever is not given."""
    start: np.ndarray
    """`[n, 3]`: x, y and yaw, or NaN."""
    goal: np.ndarray
    """The same. The photo's heading is always drawn."""

    @classmethod
    def draw(
        cls, rng: np.random.Generator, count: int, scenes: int, bodies: Bodies, other_camera: float = 0
    ) -> "Episodes":
        """The first episodes are the same whatever the count."""
        own, other, rest = rng.spawn(3)
        body, (scene, seed) = bodies.draw(own, count), rest.random((count, 2)).T
        optics = bodies.draw_cameras(other, body, other_camera)
        unknown = np.full((count, 3), math.nan)
        return cls((scene * scenes).astype(int), body, optics, (seed * 2**31).astype(np.int32), unknown, unknown)

    def __len__(self) -> int:
        return len(self.scene)

    def __getitem__(self, rows: np.ndarray | slice) -> "Episodes":
        return Episodes(*(getattr(self, field.name)[rows] for field in fields(self)))


class Walkers:
    def __init__(self, site: Site, count: int, image_size: int, path_length: tuple[float, float]) -> None:
        self.site, self.image_size, self._lengths = site, image_size, wp.vec2(*path_length)
        self.everyone = torch.arange(count, device=site.device)

        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(count, *shape, dtype=dtype, device=site.device)

        self.scene, self.level, self.steps = (zeros(dtype=torch.long) for _ in range(3))
        self.pose, self.goal, self.optics, self.goal_optics = (zeros(3) for _ in range(4))
        self.body, self.shortest, self.travelled = zeros(6), zeros(), zeros()
        self.distance = zeros()
        """To the goal, by the shortest path for this body."""
        self.last_action = zeros(len(Action))
        self.robots = r = kernels.Robots()
        r.scene, r.level, r.body = map(wp.from_torch, (self.scene, self.level, self.body))
        r.pose, r.goal = wp.from_torch(self.pose, wp.vec3), wp.from_torch(self.goal, wp.vec3)
        shape = site.floors.shape
        scratch = zeros(*shape), zeros(math.prod(shape), dtype=torch.int32), zeros(*shape, dtype=torch.uint8)
        r.field, r.queue, r.queued = map(wp.from_torch, scratch)

    def begin(self, rows: Tensor, episodes: Episodes) -> Tensor:
        """Returns which of the episodes have a way to their goal. The others cannot be run."""
        given = (episodes.scene, episodes.body, episodes.goal_optics, episodes.start, episodes.goal)
        for column, values in zip((self.scene, self.body, self.goal_optics, self.pose, self.goal), given, strict=True):
            column[rows] = column.new_tensor(values)
        self.level[rows], self.optics[rows] = (
            self.site.floors.level(self.body[rows, HEIGHT]),
            self.body[rows][:, CAMERA],
        )
        found, seeds = self.distance[rows], torch.tensor(episodes.seed, device=rows.device)
        launch(kernels.begin, len(rows), rows.device, *self._world, rows, seeds, self._lengths, found)
        self.distance[rows] = self.shortest[rows] = found
        self.steps[rows] = self.travelled[rows] = self.last_action[rows] = 0
        return found < kernels.UNREACHED

    def step(self, rows: Tensor, actions: Tensor) -> Tensor:
        """Returns who met something."""
        moved, distance = self.distance[rows], self.distance[rows]
        launch(kernels.move, len(rows), rows.device, *self._world, rows, actions, moved, distance)
        # A robot can squeeze into a gap that the grid's nodes miss. The way back is then the way that it came.
        self.distance[rows] = torch.where(distance < kernels.UNREACHED, distance, self.distance[rows] + moved)
        self.travelled[rows] += moved
        self.steps[rows] += 1
        self.last_action[rows] = torch.nn.functional.one_hot(actions, len(Action)).float()
        return (actions == Action.FORWARD) & (moved < self.body[rows, STEP])

    def look(self, rows: Tensor) -> Views:
        return self.site.render(Cameras(self.scene[rows], self.pose[rows], self.optics[rows], self.image_size))

    def photograph_goal(self, rows: Tensor) -> Views:
        return self.site.render(Cameras(self.scene[rows], self.goal[rows], self.goal_optics[rows], self.image_size))

    @property
    def _world(self) -> tuple[object, object]:
        return self.site.floors.grids, self.robots
