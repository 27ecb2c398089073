"""What surrounds each robot of a batch, as torch tensors: scans, ground heights, routes and touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import warp as wp

from xnav.contract.embodiment import Footprint, Legs
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.signals import bearings
from xnav.contract.steering import ROUTE_BEARINGS
from xnav.robots.model import Body, Shape
from xnav.sim import body_kernels, kernels
from xnav.sim.launching import Operator, launch, start_warp
from xnav.sim.physics import State
from xnav.worlds import people
from xnav.worlds.episodes import Course
from xnav.worlds.ground import Ground
from xnav.worlds.parallel import share_out
from xnav.worlds.paths import COMFORT_M, route_costs, slowness

_NOBODY = [[100.0, 100.0], [101.0, 100.0]]
Tensors = list[torch.Tensor]


class Surroundings:
    """Holds `courses`, each made for a robot of its `berths`, and where each of `count` robots is among them."""

    def __init__(
        self, courses: Sequence[Course], berths: Sequence[float], ground: Ground | None, count: int, device: str
    ) -> None:
        start_warp()
        self.device, self.courses, self._berths = torch.device(device), courses, berths
        layouts = [course.layout for course in courses]
        crowd = max(len(layout.walks) for layout in layouts)
        walks = [[*layout.walks, *[_NOBODY] * (crowd - len(layout.walks))] for layout in layouts]
        self._walks = self.tensor(np.array(walks).reshape(len(courses), crowd, 2, 2))
        self._goals = self.tensor([course.goal for course in courses])
        self._walked = torch.zeros(count, crowd, device=device)
        self.course = torch.zeros(count, dtype=torch.long, device=device)
        self.origin = torch.zeros(count, 2, device=device)
        self.people = torch.zeros(count, crowd, 2, device=device)

        obstacles = np.zeros((len(courses), max(len(layout.obstacles) for layout in layouts), 7))
        for rows, layout in zip(obstacles, layouts, strict=True):
            rows[: len(layout.obstacles)] = layout.obstacles
        self._worlds = w = kernels.Worlds()
        w.obstacles = wp.array(obstacles, dtype=kernels.Obstacle, device=device)
        w.counts = wp.array([len(layout.obstacles) for layout in layouts], dtype=int, device=device)
        w.heights = wp.array(ground.heights if ground else np.zeros((2, 2)), dtype=float, device=device)
        w.corner = wp.vec2(*(ground.corner if ground else (0, 0)))
        self._bound: dict[str, torch.Tensor] = {}
        self._routed = False
        gaps = np.arange(kernels.GAP_TABLE_LOW_M, COMFORT_M, kernels.GAP_TABLE_STEP_M) + kernels.GAP_TABLE_STEP_M
        self._slowness = self.tensor(slowness(gaps))
        self._directions = self.tensor(np.stack([f(bearings(ROUTE_BEARINGS)) for f in (np.cos, np.sin)], -1))
        launchers = (self._launch_scan, self._launch_heights, self._launch_route_costs)
        self._scan, self._heights, self._route_costs = map(self.operator, launchers)

    def operator(self, launcher: Callable[..., None]) -> Callable[[Tensors, list[float], Tensors], None]:
        """An `Operator` whose `launcher` is first given the worlds, with each robot where it is at that moment."""

        def run(course: torch.Tensor, origin: torch.Tensor, crowd: torch.Tensor, *arguments: Any) -> None:
            moving = (("course", course, wp.int64), ("origin", origin, wp.vec2), ("people", crowd, wp.vec2))
            for name, tensor, dtype in moving:
                if self._bound.get(name) is not tensor:
                    self._bound[name] = tensor.contiguous()
                    setattr(self._worlds, name, wp.from_torch(self._bound[name], dtype))
            launcher(self._worlds, *arguments)

        inner = Operator(run)
        return lambda reads, numbers, writes: inner([self.course, self.origin, self.people, *reads], numbers, writes)

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(np.array(values), dtype=torch.float32, device=self.device)

    @property
    def goal(self) -> torch.Tensor:
        return self._goals[self.course]

    def enter(self, mask: torch.Tensor, course: torch.Tensor, origin: torch.Tensor) -> None:
        """Moves the robots of `mask` to other courses, whose people start their walks."""
        self.course = torch.where(mask, course, self.course)
        self.origin = torch.where(mask[:, None], origin, self.origin)
        self._walked = self._walked * ~mask[:, None]
        self.people = people.positions(self._walks[self.course], self._walked)

    def move_people(self, pose: torch.Tensor, footprint: Footprint, dt: float = CONTROL_DT_S) -> None:
        if not self.people.shape[1]:
            return
        walks = self._walks[self.course]
        self._walked = people.advance(walks, self._walked, pose, footprint, dt)
        self.people = people.positions(walks, self._walked)

    def scan(self, sensor: torch.Tensor, fov: torch.Tensor, rays: int, reach: float) -> torch.Tensor:
        """Ranges `[N, rays]` on the middles of equal sectors of `fov`, from sensors at x, y, yaw."""
        out = sensor.new_empty(len(sensor), rays)
        self._scan([sensor, fov], [reach], [out])
        return out

    def heights(self, points: torch.Tensor) -> torch.Tensor:
        """Of the ground under points `[N, n, 2]`."""
        out = points.new_empty(points.shape[:2])
        self._heights([points], [], [out])
        return out

    def route_costs(self, pose: torch.Tensor, berth: torch.Tensor) -> torch.Tensor:
        """`[N, ROUTE_BEARINGS]`: the cost of reaching the goal by setting off on each bearing."""
        out = pose.new_empty(len(pose), ROUTE_BEARINGS)
        self._route_costs([pose, self.goal, berth], [], [out])
        return out

    def _launch_scan(self, *arguments: Any) -> None:
        launch(kernels.scan, len(arguments[-1]), self.device, *arguments)

    def _launch_heights(self, *arguments: Any) -> None:
        launch(kernels.heights, tuple(arguments[-1].shape), self.device, *arguments)

    def _launch_route_costs(self, *arguments: Any) -> None:
        if not self._routed:
            self._plan_routes()
        *inputs, out = arguments
        launch(kernels.route_costs, len(out), self.device, *inputs, self._slowness, self._directions, out)

    def _plan_routes(self) -> None:
        """Left until a route is asked for, which the general policy's evaluation never does."""
        courses, device = self.courses, str(self.device)
        jobs = [(course.clearance, course.goal, half) for course, half in zip(courses, self._berths, strict=True)]
        costs = share_out(route_costs, jobs, len(courses))
        clearance = np.array([course.clearance for course in courses], np.float32)
        self._worlds.clearance = wp.array(clearance, dtype=float, device=device)
        self._worlds.costs = wp.array(np.array(costs, np.float32), dtype=float, device=device)
        self._routed = True


@dataclass(frozen=True)
class Survey:
    obstacle_gap: torch.Tensor
    """`[N]`: from the nearest part of the robot to an obstacle, up to `GAP_HORIZON_M`."""
    ground_gap: torch.Tensor
    """`[N]`: from the trunk or a thigh down to the ground."""
    foot_velocity: torch.Tensor
    """`[N, feet, 3]`, in the world frame."""
    foot_lift: torch.Tensor
    """`[N, feet]`: above the ground."""


def _half_size(shape: Shape) -> tuple[float, ...]:
    if shape.kind == "box":
        return tuple(edge / 2 for edge in shape.size)
    radius, length = (*shape.size, 0.0)[:2]
    return (radius, length / 2, radius) if shape.roll else (radius, radius, length / 2)


class Surveyor:
    """Measures how near every shape of each body is to touching something."""

    def __init__(self, bodies: Sequence[Body], surroundings: Surroundings) -> None:
        self._survey, first = surroundings.operator(self._launch), bodies[0]
        names = [link.name for link in first.links]
        owners = [(i, shape) for i, link in enumerate(first.links) for shape in link.shapes]
        shapes = [[shape for link in body.links for shape in link.shapes] for body in bodies]
        self._feet = torch.tensor([s for s, (i, shape) in enumerate(owners) if i and shape.friction]).to(
            surroundings.device
        )
        self._shapes = len(owners)

        def array(values: Any, dtype: Any) -> Any:
            return wp.array(np.array(values), dtype=dtype, device=str(surroundings.device))

        self._bodies = b = body_kernels.Bodies()
        b.parent = array([names.index(joint.parent) for joint in first.joints], int)
        b.axis = array([joint.axis for joint in first.joints], wp.vec3)
        b.joint_origin = array([[joint.origin for joint in body.joints] for body in bodies], wp.vec3)
        b.shape_link = array([i for i, _ in owners], int)
        boxes = [shape.kind == "box" or shape.roll != 0 for _, shape in owners]
        b.shape_kind = array(np.where(boxes, body_kernels.BOX, body_kernels.ROD), int)
        falls = [isinstance(first.drive, Legs) and (i == 0 or names[i].endswith("thigh")) for i, _ in owners]
        b.shape_falls = array(falls, int)
        b.shape_position = array([[shape.position for shape in row] for row in shapes], wp.vec3)
        b.shape_half = array([[_half_size(shape) for shape in row] for row in shapes], wp.vec3)
        b.reach = array([float(body.footprint.half_diagonal) + body.height + 0.2 for body in bodies], float)
        b.pose, b.velocity, b.spin = (
            wp.zeros((len(bodies), len(names)), dtype=dtype, device=str(surroundings.device))
            for dtype in (wp.transform, wp.vec3, wp.vec3)
        )

    def __call__(self, state: State) -> Survey:
        count = len(state.position)
        gaps, velocity = state.position.new_empty(count, 2), state.position.new_empty(count, self._shapes, 3)
        lift = gaps.new_empty(count, self._shapes)
        motion = [state.position, state.quat, state.velocity, state.spin, state.joint_position, state.joint_velocity]
        self._survey(motion, [], [gaps, velocity, lift])
        return Survey(gaps[:, 0], gaps[:, 1], velocity[:, self._feet], lift[:, self._feet])

    def _launch(self, worlds: Any, *tensors: torch.Tensor) -> None:
        launch(body_kernels.survey, len(tensors[0]), tensors[0].device, worlds, self._bodies, *tensors)
