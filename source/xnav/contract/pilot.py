"""Everything that the general policy carries from one step to the next.

One robot's runtime and a simulator's thousands both step through this class, on NumPy and on torch.
"""

from collections.abc import Callable

from xnav.contract import signals, unified
from xnav.contract.actions import ACTION_LIMIT
from xnav.contract.arrays import Array, at_most, column, namespace, stack, within, zeros
from xnav.contract.embodiment import Footprint, Legs
from xnav.contract.memory import ScanMemory

Network = Callable[[dict[str, Array]], tuple[Array, Array, Array]]
"""From `unified.INPUTS` to `unified.OUTPUTS`."""


class Pilot:
    def __init__(self, footprint: Footprint, legs: Legs | None, history: int, chunk: int) -> None:
        like = footprint.front
        self.footprint, self.memory, self.legged = footprint, ScanMemory(footprint), legs is not None
        self._body = {
            "footprint": stack([footprint.front, footprint.rear, footprint.half_width]),
            "build": zeros(like, 9) if legs is None else signals.build(legs),
            "legged": zeros(like) + float(self.legged),
        }
        self._history, self._blank = zeros(like, history, unified.READING_SIZE), zeros(like, unified.READING_SIZE)
        self._plans, self._no_plan = zeros(like, chunk, 2), zeros(like, 1, 2)
        self._chunks = zeros(like)
        """How many of the chunks made since the last reset cover the present step."""
        self.action = zeros(like, 12 if self.legged else 2)
        """The last action. A caller that sends the motors another one stores it here."""
        self.velocity, self.bearing = zeros(like, 3), zeros(like)
        self.inputs: dict[str, Array] = {}

    def reset(self, mask: Array) -> None:
        """For a batch."""
        self.memory.forget(mask)
        self._chunks, self.action = self._chunks * ~mask, self.action * ~mask[:, None]
        self._plans = self._plans * ~mask[:, None, None]

    def step(self, network: Network, parts: dict[str, Array], goal: Array, speed: Array, pace: Array) -> Array:
        """The class's next action, from this step's reading `parts` and what `memory` now holds."""
        xp, fresh = namespace(goal), column(column(self._chunks == 0))
        reading = unified.reading(self._blank, **parts, action=unified.widen(self.action))[..., None, :]
        self._history = xp.where(fresh, reading, xp.concat([reading, self._history[..., :-1, :]], -2))
        scene = {"ranges": self.memory.ranges, "seen": self.memory.seen, "goal": goal, "speed": speed, "pace": pace}
        self.inputs = {"history": self._history, **scene, **self._body}
        chunk, self.velocity, self.bearing = network(self.inputs)
        chunk = within(chunk, -ACTION_LIMIT, ACTION_LIMIT)
        self._chunks = at_most(self._chunks + 1, float(chunk.shape[-2]))
        if self.legged:
            # Balance cannot wait for older plans to agree.
            self.action = chunk[..., 0, unified.LEG_ACTIONS]
        else:
            self._plans = xp.concat([self._plans[..., 1:, :], self._no_plan], -2) + chunk[..., unified.WHEEL_ACTIONS]
            self.action = self._plans[..., 0, :] / column(self._chunks)
        return self.action
