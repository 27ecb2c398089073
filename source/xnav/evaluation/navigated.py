"""Runs the protocol on one robot at a time, through the public `Navigator`, in plain MuJoCo."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from xnav.contract.goal import CONTROL_DT_S, HOLD_STEPS, held_steps
from xnav.contract.outcome import Outcome
from xnav.evaluation.records import PATH_EVERY_STEPS, Record
from xnav.evaluation.sensors import Sensors
from xnav.evaluation.trial import EPISODES_A_BODY, PHYSICS_SUBSTEPS, Trial
from xnav.robots.model import Body
from xnav.robots.urdf import Description
from xnav.robots.urdf.generated import describe_body
from xnav.runtime.navigator import Navigator
from xnav.runtime.policy import Policy
from xnav.seeds import Draw, Stream, generator
from xnav.sim.mujoco_robot import MujocoRobot
from xnav.tasks.conditions import draw_conditions, max_payload
from xnav.tasks.settings import Randomization, Wide
from xnav.viewing.makers import pose_robot
from xnav.viewing.scene import Frame
from xnav.worlds.barn import CLOCK_STARTS_M, FINISH_RADIUS_M, Race
from xnav.worlds.episodes import Episode
from xnav.worlds.ground import ROUGH_SLACK_M
from xnav.worlds.layout import Layout
from xnav.worlds.parallel import each_done

_REAL_PAYLOAD_SHARE = 0.15


@dataclass(frozen=True)
class Setup:
    policy: Policy
    scan_fov: float = 270.0
    safety_stop: bool = True
    planner: bool = False
    blind: bool = False
    table: Randomization = field(default_factory=Randomization)


def run(
    trial: Trial, robots: Description | list[Body], setup: Setup, show: Callable[[Frame], None] | None = None
) -> Iterator[tuple[int, Record]]:
    """Yields each episode's number and record. Episode `i` is run by body `i` modulo their number.

    Each episode has its own random numbers, so sharing them among the cores changes no result.
    """
    entrants: Sequence[Description | Body] = robots if isinstance(robots, list) else [robots]

    @lru_cache(maxsize=1)
    def simulator(number: int) -> MujocoRobot:
        description = entrant if isinstance(entrant := entrants[number], Description) else describe_body(entrant)
        ground = trial.ground(legged=description.robot.legs is not None)
        return MujocoRobot(description, ground, CONTROL_DT_S / PHYSICS_SUBSTEPS)

    def score(number: int, index: int) -> tuple[int, Record]:
        sim, entrant = simulator(number), entrants[number]
        if isinstance(entrant, Description):
            most, parameters = _REAL_PAYLOAD_SHARE * entrant.mass, {}
        else:
            most, parameters = max_payload(entrant), entrant.parameters
        episode = trial.episode(index, sim.description.robot.footprint, sim.description.robot.top_speed)
        rng = generator(Stream.EVALUATION, trial.seed, Draw.NOISE, index)
        return index, replace(run_episode(sim, episode, setup, rng, most, show), body=parameters)

    jobs = sorted((index % len(entrants), index) for index in range(trial.episodes))
    return each_done(score, jobs, shared=not show, batch=min(math.ceil(len(jobs) / len(entrants)), EPISODES_A_BODY))


def run_episode(
    sim: MujocoRobot,
    episode: Episode,
    setup: Setup,
    rng: np.random.Generator,
    most_payload: float = 0.0,
    show: Callable[[Frame], None] | None = None,
) -> Record:
    robot, table, race = sim.description.robot, setup.table, isinstance(episode, Race)
    conditions = draw_conditions(rng, table, Wide(share=0), most_payload)
    origin = np.zeros(3)
    if sim.ground:
        origin[:2] = sim.ground.rough_centre + ROUGH_SLACK_M * rng.uniform(-1, 1, 2)
    layout, goal = episode.course.layout, episode.course.goal + origin[:2]
    layout = Layout(layout.obstacles + np.pad(origin[:2], (0, 5)), layout.walks + origin[:2])
    sim.reset(episode.start + origin, layout, conditions.friction[1], conditions.payload)
    navigator = Navigator(robot, setup.policy, episode.speed, setup.safety_stop, setup.planner)
    sensors = Sensors(sim, table, rng, setup.scan_fov, setup.blind)
    delayed = deque([sim.stance if robot.legs else np.zeros(2)] * conditions.delay_steps)
    push_s = math.inf if race else rng.uniform(*table.push_interval)
    path, outcome, steps, held, clock_s, timing = [sim.pose], Outcome.RUNNING, 0, 0, 0.0, not race

    while outcome == Outcome.RUNNING:
        if show:
            show(_frame(sim, goal, path))
        command = navigator.step(sensors.readings(), sensors.scan(), goal)
        delayed.append(np.array(command.twist or [target.position for target in command.joints.values()]))
        if robot.legs:
            sim.command(delayed.popleft())
        else:
            sim.drive(*delayed.popleft())
        sim.step()
        steps += 1
        if not timing and math.dist(sim.pose[:2], path[0][:2]) >= CLOCK_STARTS_M:
            timing, clock_s = True, 0.0
        else:
            clock_s += CONTROL_DT_S
        distance = math.dist(sim.pose[:2], goal)
        held = held_steps(held, distance, math.hypot(*sim.base_velocity[:2]))
        won = distance < FINISH_RADIUS_M if race else held >= HOLD_STEPS
        outcome = _outcome(sim, won, clock_s > episode.limit_s - CONTROL_DT_S / 2)
        if steps % PATH_EVERY_STEPS == 0 or outcome != Outcome.RUNNING:
            path.append(sim.pose)
        if clock_s >= push_s:
            sim.velocity[:2] += rng.uniform(*table.push_speed, 2)
            push_s += rng.uniform(*table.push_interval)
    return Record(episode, robot.footprint, outcome, np.array(path) - origin, clock_s)


def _outcome(sim: MujocoRobot, won: bool, late: bool) -> Outcome:
    endings = {
        Outcome.DIVERGED: sim.diverged,
        Outcome.COLLISION: sim.collided,
        Outcome.FALL: sim.fallen,
        Outcome.SUCCESS: won,
        Outcome.TIMEOUT: late,
    }
    return next((outcome for outcome, happened in endings.items() if happened), Outcome.RUNNING)


def _frame(sim: MujocoRobot, goal: np.ndarray, path: list[np.ndarray]) -> Frame:
    root = np.eye(4)
    root[:3, :3], root[:3, 3] = sim.rotation, sim.position
    solids = pose_robot(sim.description, root, sim.joint_position)
    return Frame(solids, sim.base_position, sim.obstacles, goal, np.array(path), sim.ground)
