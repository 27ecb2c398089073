"""What is to be evaluated: the robots, the world, and the protocol's episodes for them."""

import math
from dataclasses import dataclass

from xnav.contract.embodiment import Footprint
from xnav.errors import XNavError
from xnav.robots.classes import RobotClass
from xnav.robots.model import Body
from xnav.seeds import Draw, Stream, generator
from xnav.worlds.episodes import Episode, protocol_episode
from xnav.worlds.ground import Ground, draw_ground

PROTOCOL_WORLDS = ("course", "rough", "indoor")
MAX_EPISODES = 20_000
PHYSICS_SUBSTEPS = 4
_MIN_BODIES, _EPISODES_A_BODY = 50, 4


@dataclass(frozen=True)
class Trial:
    world: str
    episodes: int
    seed: int

    def __post_init__(self) -> None:
        if self.world not in PROTOCOL_WORLDS:
            raise XNavError(f"unknown world '{self.world}'; choose from {', '.join(PROTOCOL_WORLDS)}")
        if self.episodes > MAX_EPISODES:
            raise XNavError(f"--episodes is at most {MAX_EPISODES:,}")

    def ground(self, legged: bool) -> Ground | None:
        if self.world != "rough":
            return None
        if not legged:
            raise XNavError("the world 'rough' is for quadrupeds")
        return draw_ground(generator(Stream.EVALUATION, self.seed, Draw.GROUND))

    def bodies(self, robot: RobotClass) -> list[Body]:
        """Episode `i` is run by body `i` modulo their number."""
        count = max(min(self.episodes, _MIN_BODIES), math.ceil(self.episodes / _EPISODES_A_BODY))
        return robot.bodies(count, Stream.EVALUATION, self.seed)

    def episode(self, index: int, footprint: Footprint, top_speed: float = math.inf) -> Episode:
        return protocol_episode(
            "course" if self.world == "rough" else self.world, footprint, self.seed, index, top_speed
        )
