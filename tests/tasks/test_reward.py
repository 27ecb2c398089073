"""Each term against a value worked out from X-Nav's Tables A.I and D.I."""

import math
from dataclasses import replace

import pytest
import torch

from xnav.tasks.reward import Motion, Stride, reward
from xnav.tasks.settings import RewardSettings, load_settings


def row(*values):
    return torch.tensor([values])


def one(value):
    return torch.tensor([value])


LEG_ACTIONS = torch.tensor([0.5, 0.2, 0.1]).view(1, 3, 1).expand(1, 3, 12)
MOTION = Motion(
    goal=row(0.24, 0.32),  # 0.4 m away, 0.93 rad to the left
    route_bearing=one(0.0),
    speed=one(0.8),
    pace=one(0.8),
    velocity=row(0.3, 0.0, 0.2),
    spin=row(0.3, -0.4, 0.5),
    time_left=one(2.0),
    collided=one(True),
    failed=one(True),
    obstacle_gap=one(0.1),
    actions=LEG_ACTIONS,
)
STRIDE = Stride(
    deviation=torch.full((1, 12), 0.1),
    joint_acceleration=torch.full((1, 12), 100.0),
    torque=torch.full((1, 12), 10.0),
    foot_force=row(10.0, 80.0, 0.5, 0.0),
    foot_velocity=row((0.6, 0.8, 0.0), (0.3, 0.4, 1.2), (2.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
    foot_lift=row(0.0, 0.0, 0.04, 0.1),
    should_touch=row(0.0, 1.0, 1.0, 0.0),
    gravity=row(0.1, 0.0, -0.99),
    crouch=one(0.1),
)
TASK = {
    "pos_soft": 10 / (1 + 0.0064),
    "pos_hard": 15 / (1 + 0.64),
    "fwd": 2 * math.exp(-1),
    "stop": 10 / (1 + 12 * 0.25),
}
REGULARIZERS = {
    "collide": -40,
    "action_rate": -0.01 * 12 * 0.09,
    "action_smooth": -0.05 * 12 * 0.04,
    "joint_acc": -2.5e-7 * 12e4,
    "vz": -2 * 0.04,
    "omega": -0.05 * 0.25,
    "torque": -0.0002 * 1200,
    "dev": -0.12,
    "swing": -5 * (1 - math.exp(-1)),
    "stance": -5 * (2 - math.exp(-0.169) - math.exp(-0.4)),
    "slide": -5 * (1.0 + 0.5),
}
OURS = {
    "route": 30 * math.exp(-0.5 / 0.47),
    "turn": 15 * math.exp(-0.5),
    "clearance": -15 * 0.25,
    "overspeed": 0,
    "scuff": -2 * (1.0 + 0.5 + 1.0),
    "fail": -500,
    "tilt": -1,
    "crouch": -1,
}


def terms(motion=MOTION, stride=STRIDE):
    return {name: value.item() for name, value in reward(RewardSettings(), motion, stride)[1].items()}


def test_every_term():
    assert terms() == pytest.approx(TASK | REGULARIZERS | OURS, rel=1e-4)


def test_the_paper_preset_is_the_published_product():
    settings = load_settings("Nav-Quad-Small", ["presets=paper"]).env.reward
    expected = sum(TASK.values()) * math.exp(0.05 * sum(REGULARIZERS.values()))
    assert reward(settings, MOTION, STRIDE)[0].item() == pytest.approx(0.02 * expected, rel=1e-4)


def test_the_gates():
    early = terms(replace(MOTION, time_left=one(3.1)))
    assert early["pos_soft"] == early["pos_hard"] == 0
    assert terms(replace(MOTION, goal=row(-0.1, 0.3)))["fwd"] == 0
    assert terms(replace(MOTION, goal=row(0.51, 0.0)))["stop"] == 0
    assert terms(replace(MOTION, velocity=row(1.0, 0.0, 0.0)))["overspeed"] == pytest.approx(-4)


def test_wheels_stop_by_their_action_and_have_no_gait_terms():
    wheeled = terms(replace(MOTION, actions=LEG_ACTIONS[..., :2]), None)
    assert wheeled["stop"] == pytest.approx(10 / (1 + 2 * 6.25))
    assert not {"swing", "torque", "dev"} & set(wheeled)


def test_standing_with_its_back_to_the_route_earns_nothing():
    assert terms(replace(MOTION, route_bearing=one(math.pi), velocity=row(0.0, 0.0, 0.0)))["route"] < 1e-6
