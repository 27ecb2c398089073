"""Stands robots at their starts."""

import torch

from xnav.contract import gait
from xnav.contract.actions import stance_feet
from xnav.contract.frames import rotate
from xnav.sim.geometry import Surroundings
from xnav.sim.physics import State
from xnav.tasks.fleet import Fleet
from xnav.tasks.missions import Mission

_DROP_M = 0.002


def standing(fleet: Fleet, surroundings: Surroundings, mission: Mission) -> State:
    """Each robot at rest with its trunk level and its feet on the ground."""
    xy, yaw, legs = mission.start[:, :2], mission.start[:, 2], fleet.legs
    floor, angles = torch.zeros_like(yaw), fleet.stance.clone()
    if legs:
        x, y = legs.hip_x, legs.hip_y + legs.offset
        feet = torch.stack([x, y, x, -y, -x, y, -x, -y], 1).view(-1, 4, 2)
        heights = surroundings.heights(xy[:, None] + rotate(feet, yaw[:, None]))
        floor = heights.mean(1)
        position = stance_feet(legs)
        position[..., 2] += heights - floor[:, None]
        angles = gait.joint_angles(legs, position).flatten(1).clamp(fleet.lower, fleet.upper)
    return State(
        position=torch.cat([xy + mission.origin, (floor + fleet.height + _DROP_M)[:, None]], 1),
        quat=torch.stack([0 * yaw, 0 * yaw, (yaw / 2).sin(), (yaw / 2).cos()], 1),
        velocity=torch.zeros_like(mission.start),
        spin=torch.zeros_like(mission.start),
        joint_position=angles,
        joint_velocity=torch.zeros_like(fleet.stance),
        contact_force=yaw.new_zeros(len(yaw), 4 if legs else 2),
    )
