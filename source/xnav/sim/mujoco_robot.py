"""One URDF's robot in plain MuJoCo, among solid obstacles. Quaternions are x, y, z, w."""

import math

import mujoco
import numpy as np

from xnav.contract import gait
from xnav.contract.actions import stance_feet
from xnav.contract.frames import rotate
from xnav.contract.goal import CONTROL_DT_S
from xnav.contract.outcome import FALLEN_TILT_RAD
from xnav.robots.urdf import Description
from xnav.sim.mujoco_model import GEOMS, OBSTACLE_SLOTS, compile_robot
from xnav.worlds import people
from xnav.worlds.ground import Ground, on_ground
from xnav.worlds.layout import HALF_LENGTH, HALF_WIDTH, HEIGHT, ROUND, YAW, Layout, distance_to

_GROUND, _BODY, _OBSTACLE = 1, 2, 4
"""What a shape is. The sum for a contact's two shapes tells what happened."""
_DROP_M, _BURIED_M, _PARKED_M = 0.002, 0.3, 1e3
_REFRESH_M, _STRIDE_M = 0.1, 0.3
_INTEGRAL_GAIN = 0.3
_BLOWN_UP = 1e3


class MujocoRobot:
    """Call `reset`, then `command` or `drive` and `step`. Joint arrays follow `description.joint_names`."""

    def __init__(self, description: Description, ground: Ground | None = None, physics_dt: float = 0.005) -> None:
        self.description, self.ground, self.joint_names = description, ground, description.joint_names
        self.model = model = compile_robot(description, ground, physics_dt)
        self.data = data = mujoco.MjData(model)
        self.position, self.velocity, self.spin = data.qpos[:3], data.qvel[:3], data.qvel[3:6]
        """Of the root frame: its position and velocity in the world's frame, and its spin in its own."""
        self.joint_position, self.joint_velocity, self.torque = data.qpos[7:], data.qvel[6:], data.actuator_force
        self.stance = np.array([servo.stance for servo in description.servos])
        self._base, self._trunk = (
            np.array(description.robot.base.xyz),
            (model.body_mass[1], model.body_inertia[1].copy()),
        )
        self._first_slot = model.ngeom - OBSTACLE_SLOTS
        # Feet, calves, wheels and casters may touch the ground.
        bearing = (model.geom_condim == 1) | ~np.isin(model.geom_bodyid, model.body_parentid)
        self._kinds = np.where(bearing, 0, _BODY)
        self._kinds[0], self._kinds[self._first_slot :] = _GROUND, _OBSTACLE
        self.reset()

    def reset(
        self,
        start: np.ndarray | tuple[float, float, float] = (0.0, 0.0, 0.0),
        layout: Layout | None = None,
        friction: float = 1.0,
        payload: float = 0.0,
    ) -> None:
        """Stands the base at x, y and yaw, with `payload` kg spread through its trunk."""
        model, data, robot, (mass, inertia) = self.model, self.data, self.description.robot, self._trunk
        model.geom_friction[1 : self._first_slot, 0] = friction
        model.body_mass[1], model.body_inertia[1] = mass + payload, inertia * (1 + payload / mass)
        mujoco.mj_setConst(model, data)
        mujoco.mj_resetData(model, data)
        xy, yaw = np.array(start[:2], dtype=float), np.array(start[2], dtype=float)
        floor, angles = self._footing(xy, yaw)
        self.position[:] = *(xy - rotate(self._base[:2], yaw)), floor + robot.height - self._base[2] + _DROP_M
        data.qpos[3:7] = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        self.joint_position[:] = data.ctrl[:] = angles
        self.layout = layout or Layout(np.zeros((0, 7)))
        self._walked, self._forward, self._integral = np.zeros(len(self.layout.walks)), 0.0, 0 * self.stance
        self._touches, self._refreshed_at = np.zeros(2 * _OBSTACLE, dtype=bool), (math.inf, math.inf)
        for slot in range(OBSTACLE_SLOTS):
            self._park(slot)
        self._filled = 0
        self._observe()
        self._arrange()
        mujoco.mj_forward(model, data)

    def command(self, targets: np.ndarray) -> None:
        """The joints' own angles for legs, or their speeds for wheels."""
        self.data.ctrl[:] = targets

    def set_gains(self, kp: np.ndarray, kd: np.ndarray) -> None:
        """Of a quadruped's servos."""
        model = self.model
        model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = kp, -kp, -kd

    def drive(self, forward: float, turn: float) -> None:
        """What a wheeled base's own controller does with a twist. Call it once in each control step."""
        base, servo = self.description.wheel_base, self.description.servos[0]
        assert base
        if base.wheelbase:
            # Its motors have torque to spare for skidding, which must not go into speeding up.
            change = base.acceleration * CONTROL_DT_S
            self._forward = forward = min(max(forward, self._forward - change), self._forward + change)
        speeds = base.wheels.speeds(np.array([forward, turn]))
        targets = (speeds / max(1, abs(speeds).max() / base.top_spin))[list(base.sides)] * base.signs
        if base.wheelbase:
            # Without an integral term, the tyres' drag would swallow every gentle turn.
            most = servo.effort / servo.kd
            self._integral = (self._integral + _INTEGRAL_GAIN * (targets - self.joint_velocity)).clip(-most, most)
        self.command(targets + self._integral)

    def step(self, seconds: float = CONTROL_DT_S) -> None:
        model, data = self.model, self.data
        for _ in range(round(seconds / model.opt.timestep)):
            mujoco.mj_step(model, data)
            self._touches[self._kinds[data.contact.geom].sum(1)] = True
        if not self.diverged:
            self._observe()
            if len(self._walked):
                footprint = self.description.robot.footprint
                self._walked = people.advance(self.layout.walks, self._walked, self.pose, footprint, seconds)
            self._arrange()

    @property
    def orientation(self) -> np.ndarray:
        return self.data.qpos[[4, 5, 6, 3]]

    @property
    def collided(self) -> bool:
        """Whether any part has touched an obstacle since `reset`."""
        return bool(self._touches[_OBSTACLE] or self._touches[_OBSTACLE + _BODY])

    @property
    def fallen(self) -> bool:
        """Whether the trunk or a thigh has touched the ground since `reset`, or the tilt is too great."""
        return bool(self._touches[_GROUND + _BODY] or self.rotation[2, 2] < math.cos(FALLEN_TILT_RAD))

    @property
    def diverged(self) -> bool:
        return not abs(self.data.qvel).max() < _BLOWN_UP

    def _observe(self) -> None:
        self.rotation = np.empty((3, 3))
        """Turns the root frame into the world's."""
        mujoco.mju_quat2Mat(self.rotation.reshape(9), self.data.qpos[3:7])
        self.base_position = self.position + self.rotation @ self._base
        self.base_velocity = self.velocity + self.rotation @ (self.spin @ _cross_with(self._base))
        self.pose = np.array([*self.base_position[:2], math.atan2(self.rotation[1, 0], self.rotation[0, 0])])
        """x, y and yaw of the base frame."""

    def _footing(self, xy: np.ndarray, yaw: np.ndarray) -> tuple[float, np.ndarray]:
        """The ground's height under the robot, and the angles that put each foot on it."""
        robot = self.description.robot
        if not (self.ground and robot.legs):
            return float(on_ground(xy, self.ground)[2]), self.stance
        legs, feet = robot.legs, stance_feet(robot.legs)
        places = np.stack([legs.hip_x * np.array([1, 1, -1, -1]), legs.side * (legs.hip_y + legs.offset)], 1)
        heights = on_ground(xy + rotate(places, yaw), self.ground)[:, 2]
        feet[:, 2] += heights - heights.mean()
        sign, zero, lower, upper = np.array([(m.sign, m.zero, m.lower, m.upper) for m in robot.motors]).T
        return float(heights.mean()), (zero + sign * gait.joint_angles(legs, feet).ravel()).clip(lower, upper)

    def _arrange(self) -> None:
        """Gives the slots to the obstacles within reach."""
        still, crowd = self.layout.obstacles, len(self._walked)
        self.obstacles = still
        """`[n, 7]`: the layout's, and its people where they now stand."""
        if crowd:
            self.obstacles = np.vstack([still, people.obstacles(people.positions(self.layout.walks, self._walked))])
        elif math.dist(self.pose[:2], self._refreshed_at) < _REFRESH_M:
            return
        outline = self.description.robot.footprint
        reach = math.hypot(max(outline.front, outline.rear), outline.half_width) + _REFRESH_M + _STRIDE_M
        gaps = distance_to(self.obstacles, self.pose[0], self.pose[1])
        near = np.flatnonzero(gaps < reach)
        self._refreshed_at = (self.pose[0], self.pose[1])
        if len(near) > OBSTACLE_SLOTS:
            # Too many to hold them all, so keep those nearest to the robot's outline, and look again at every step.
            turns = np.linspace(0, math.tau, 16, endpoint=False)
            ring = np.stack([outline.length * np.cos(turns), outline.width * np.sin(turns)], 1)
            ring = ring.clip((-outline.rear, -outline.half_width), (outline.front, outline.half_width))
            x, y = (self.pose[:2] + rotate(ring, self.pose[2])).T
            near = near[np.argsort(distance_to(self.obstacles[near, None], x, y).min(1))[:OBSTACLE_SLOTS]]
            self._refreshed_at = (math.inf, math.inf)
        self._fill(self.obstacles[near])

    def _fill(self, rows: np.ndarray) -> None:
        model, data, count = self.model, self.data, len(rows)
        for slot in range(count, self._filled):
            self._park(slot)
        self._filled, geoms = count, slice(self._first_slot, self._first_slot + count)
        if not count:
            return
        half = np.stack([rows[:, HALF_LENGTH], rows[:, HALF_WIDTH], (rows[:, HEIGHT] + _BURIED_M) / 2], 1)
        is_round = rows[:, ROUND] > 0
        model.geom_type[geoms] = np.where(is_round, int(GEOMS["cylinder"]), int(GEOMS["box"]))
        model.geom_size[geoms] = np.where(is_round[:, None], half[:, [0, 2, 1]], half)
        model.geom_aabb[geoms, 3:], model.geom_rbound[geoms] = half, np.linalg.norm(half, axis=1)
        data.mocap_pos[:count] = on_ground(rows, self.ground)
        data.mocap_pos[:count, 2] += half[:, 2] - _BURIED_M
        data.mocap_quat[:count, 0], data.mocap_quat[:count, 3] = np.cos(rows[:, YAW] / 2), np.sin(rows[:, YAW] / 2)

    def _park(self, slot: int) -> None:
        self.data.mocap_pos[slot] = (_PARKED_M * (slot + 1), 0, _PARKED_M)


def _cross_with(vector: np.ndarray) -> np.ndarray:
    """`a @ _cross_with(b)` is the cross product of a and b."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
