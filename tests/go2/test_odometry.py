import math
from dataclasses import replace

import numpy as np

from xnav.contract import actions
from xnav.contract.embodiment import JOINTS
from xnav.contract.frames import rotate, wrap
from xnav.evaluation.go2 import blocked_scenario
from xnav.robots.urdf import read_robot
from xnav.runtime.go2.messages import State
from xnav.runtime.go2.odometry import LegOdometry
from xnav.runtime.go2.robot import GO2, SLOTS
from xnav.sim.go2.body import Body
from xnav.worlds.layout import Layout

SPEED, TROT_HZ = 0.5, 2.5


def trot(body, now):
    """The servo of a scripted trot, which knows its true speed."""
    phase, wanted = np.array(now * TROT_HZ % 1), np.array([SPEED * min(now / 2, 1), 0])
    cycle = (phase + np.array([0, 0.5, 0.5, 0])) % 1
    reach = np.where(cycle < 0.5, -np.cos(math.tau * cycle), 3 - 4 * cycle)[:, None]
    error = rotate(body.velocity[:2], -body.pose[2]) - wanted
    feet = reach * wanted / (4 * TROT_HZ) + 0.075 * (reach + 1) * error - [0.02, 0]
    action = (np.pad(feet, ((0, 0), (0, 1))) / actions.FOOT_SCALE_M).ravel()
    angles = actions.joint_targets(GO2.legs, action, phase, np.array(0.7 * min(2 * now, 1)), "feet")
    kp, kd = GO2.motors[0].kp, GO2.motors[0].kd
    return np.stack(np.broadcast_arrays(kp * angles[[JOINTS.index(name) for name in SLOTS]], kp, kd))


def test_leg_odometry_drifts_under_4_percent_with_the_protocols_noise():
    scenario = replace(blocked_scenario([(1, 0)], 1), layout=Layout(np.zeros((0, 7))))
    body, odometry, rng = Body(read_robot("go2"), scenario, 0.005, True), LegOdometry(), np.random.default_rng(0)
    pose = body.pose
    for now in np.arange(0, 10, 0.02):
        *joints, quat, gyro = body.sense(rng, 0)
        state = State(*joints, quat[[1, 2, 3, 0]], gyro, np.zeros(12), 80, frozenset(), 0)
        odometry.update(now, state, np.array([0, 0, wrap(body.pose[2] - pose[2])]))
        pose, servo = body.pose, trot(body, now)
        for _ in range(4):
            body.advance(servo, None, False)
    assert not body.fallen and math.hypot(*pose[:2]) > 3
    assert math.dist(odometry.pose[:2], pose[:2]) < 0.04 * math.hypot(*pose[:2])
