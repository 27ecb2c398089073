"""What a robot in plain MuJoCo tells its navigator, with the protocol's noise."""

import math
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from xnav.contract.frames import rotate
from xnav.contract.robot import Mount
from xnav.contract.signals import BEARINGS, SCAN_RANGE_M
from xnav.runtime.readings import LegReadings, Odometry
from xnav.runtime.scans import LaserScan
from xnav.sim.mujoco_robot import MujocoRobot
from xnav.tasks.settings import Randomization
from xnav.worlds.rays import cast


@dataclass(frozen=True)
class Sensors:
    """The pose is exact, as the goal's place is in training."""

    sim: MujocoRobot
    noise: Randomization
    rng: np.random.Generator
    fov_deg: float = 270.0
    blind: bool = False

    def readings(self) -> LegReadings | Odometry:
        sim, noise = self.sim, self.noise
        (x, y, _), yaw, draws = sim.position.tolist(), float(sim.pose[2]), self.rng.uniform(-1, 1, 29)
        spin = sim.spin + noise.angular_velocity_noise * draws[:3]
        if sim.description.wheel_base:
            forward = sim.base_velocity @ sim.rotation[:, 0] + noise.linear_velocity_noise * draws[3]
            return Odometry(x, y, yaw, float(forward), float(spin[2]))
        # A small error in roll and pitch is the same error in the direction of gravity.
        quat = sim.data.qpos[3:7].copy()
        mujoco.mju_quatIntegrate(quat, np.array([draws[3], draws[4], 0]), noise.gravity_noise)
        angles = sim.joint_position + noise.joint_position_noise * draws[5:17]
        speeds = sim.joint_velocity + noise.joint_velocity_noise * draws[17:]
        by_name = (dict(zip(sim.joint_names, values.tolist(), strict=True)) for values in (angles, speeds))
        return LegReadings(next(by_name), next(by_name), quat[[1, 2, 3, 0]], spin, (x, y, yaw))

    def scan(self) -> LaserScan:
        robot, pose, step = self.sim.description.robot, self.sim.pose, math.radians(self.fov_deg) / BEARINGS
        first, ranges = -step * (BEARINGS - 1) / 2, np.full(BEARINGS, math.inf)
        if not self.blind:
            origin = pose[:2] + rotate(np.subtract(robot.sensor.xyz, robot.base.xyz)[:2], pose[2])
            ranges = cast(
                self.sim.obstacles, origin, pose[2] + robot.sensor.rpy[2] + first, step, BEARINGS, SCAN_RANGE_M
            )
            ranges += self.noise.ray_noise * self.rng.uniform(-1, 1, BEARINGS)
        return LaserScan(ranges, first, step, mount=self._level_mount, levelled=True)

    @cached_property
    def _level_mount(self) -> Mount:
        sensor = self.sim.description.robot.sensor
        return Mount(sensor.xyz, (0.0, 0.0, sensor.rpy[2]))
