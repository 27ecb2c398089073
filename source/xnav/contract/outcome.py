"""How an episode ends."""

import math
from enum import IntEnum

FALLEN_TILT_RAD = math.radians(60)


class Outcome(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    COLLISION = 2
    FALL = 3
    TIMEOUT = 4
    DIVERGED = 5
    """The simulator's numbers blew up. Evaluation counts it as a fall."""
