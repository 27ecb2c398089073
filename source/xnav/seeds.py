"""Random streams. Training and evaluation never share one, whatever seeds they are given."""

from enum import IntEnum

import numpy as np

from xnav.errors import XNavError


class Stream(IntEnum):
    TRAINING = 1
    EVALUATION = 2


class Draw(IntEnum):
    """What a generator is for, so that drawing more of one thing does not change another."""

    BODIES = 1
    PHYSICS = 2
    GROUND = 3
    EPISODES = 4
    NOISE = 5
    HOUSES = 6


def generator(stream: Stream, seed: int, draw: Draw, *index: int) -> np.random.Generator:
    if not 0 <= seed < 2**32:
        raise XNavError(f"the seed must be between 0 and {2**32 - 1}, not {seed}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, draw, *index)))
