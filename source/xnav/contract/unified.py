"""The general policy's one observation and one action for every class. What a class lacks is zero."""

from xnav.contract.arrays import Array, namespace

WHEEL_ACTIONS, LEG_ACTIONS = slice(0, 2), slice(2, 14)
ACTION_SIZE = 14

READING = {
    "attitude": (5, "4 x the down vector's x and y, then 0.5 x the gyro in rad/s; base frame"),
    "legs": (24, "foot offsets in action units and foot velocities in m/s, or joint offsets and 0.2 x joint speeds"),
    "clock": (3, "the gait clock's sine, cosine and stride"),
    "odometry": (2, "2 x forward speed in m/s, 0.5 x turning speed in rad/s; wheels only"),
    "action": (ACTION_SIZE, "the last action"),
}
"""The parts of one step's reading, in order, each with its size and meaning."""
READING_SIZE = sum(size for size, _ in READING.values())

INPUTS = {
    "history": "[B, history, reading]: the last readings, newest first",
    "ranges": "[B, 128]: metres from the base to the nearest obstacle, counter-clockwise from behind; 8 if none",
    "seen": "[B, 128]: 1 for an obstacle, 0 for unseen, else the share of 8 m seen to be free",
    "goal": "[B, 2]: metres forward and left",
    "speed": "[B]: the reference speed, m/s",
    "pace": "[B]: the speed wanted now, m/s; 0 to stand",
    "footprint": "[B, 3]: metres from the base to the front, the rear and a side",
    "build": "[B, 9]: scaled leg lengths, hip positions, mass and knee layout; legs only",
    "legged": "[B]: 1 or 0",
}
OUTPUTS = {
    "actions": "[B, chunk, 14]: forward and turning speed, then 12 leg actions, for this step and the next ones",
    "velocity": "[B, 3]: the base's estimated velocity in its own frame, m/s",
    "bearing": "[B]: the way that the policy means to go, radians from straight ahead",
}


def reading(blank: Array, **parts: Array) -> Array:
    """`[..., READING_SIZE]`. `blank` is zeros of that shape, for the parts that are not given."""
    ordered = [parts[name] if name in parts else blank[..., :size] for name, (size, _) in READING.items()]
    return namespace(blank).concat(ordered, -1)


def widen(action: Array) -> Array:
    """One class's actions `[..., 2]` or `[..., 12]` as unified ones."""
    unified = namespace(action).zeros((*action.shape[:-1], ACTION_SIZE), dtype=action.dtype, device=action.device)
    unified[..., WHEEL_ACTIONS if action.shape[-1] == 2 else LEG_ACTIONS] = action
    return unified
