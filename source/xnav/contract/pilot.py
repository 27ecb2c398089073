"""Everything that the general policy carries from one step to the next.

One robot's runtime and a simulator's thousands both step through this class, on NumPy and on torch.
"""

from collections.abc import Callable

import numpy as np

from xnav.contract import signals, unified
from xnav.contract.actions import ACTION_LIMIT
from xnav.contract.arrays import Array, constant, namespace, within
from xnav.contract.embodiment import Footprint, Legs
from xnav.contract.memory import ScanMemory

Network = Callable[[dict[str, Array]], tuple[Array, Array, Array]]
"""From `unified.INPUTS` to `unified.OUTPUTS`."""


class Pilot:
    def __init__(self, footprint: Footprint, legs: Legs | None, history: int, chunk: int) -> None:
        xp, like = namespace(footprint.front), footprint.front

        def zeros(*shape: int) -> Array:
            return constant(np.zeros((len(like), *shape)), like)

        self.footprint, self.memory, self.legged = footprint, ScanMemory(footprint), legs is not None
        self._body = {
            "footprint": xp.stack([footprint.front, footprint.rear, footprint.half_width], -1),
            "build": zeros(9) if legs is None else signals.build(legs),
            "legged": zeros() + float(self.legged),
        }
        self._history, self._fresh = zeros(history, unified.READING_SIZE), zeros() == 0
        self._plans, self._planned = zeros(chunk, 2), zeros(chunk, 1)
        self.action = zeros(12 if self.legged else 2)
        """The last action. A caller that sends the motors another one stores it here."""
        self.velocity, self.bearing = zeros(3), zeros()
        self.inputs: dict[str, Array] = {}

    def reset(self, mask: Array) -> None:
        self.memory.forget(mask)
        self._fresh = self._fresh | mask
        self.action = self.action * ~mask[:, None]
        self._plans, self._planned = self._plans * ~mask[:, None, None], self._planned * ~mask[:, None, None]

    def step(self, network: Network, parts: dict[str, Array], goal: Array, speed: Array, pace: Array) -> Array:
        """The class's next action, from this step's reading `parts` and what `memory` now holds."""
        xp = namespace(goal)
        reading = unified.reading(**parts, action=unified.widen(self.action))[:, None]
        self._history = xp.where(self._fresh[:, None, None], reading, xp.concat([reading, self._history[:, :-1]], 1))
        self._fresh = self._fresh & False
        scene = {"ranges": self.memory.ranges, "seen": self.memory.seen, "goal": goal, "speed": speed, "pace": pace}
        self.inputs = {"history": self._history, **scene, **self._body}
        chunk, self.velocity, self.bearing = network(self.inputs)
        chunk = within(chunk, -ACTION_LIMIT, ACTION_LIMIT)
        if self.legged:
            # Balance cannot wait for older plans to agree.
            self.action = chunk[:, 0, unified.LEG_ACTIONS]
        else:
            self._plans = xp.concat([self._plans[:, 1:], 0 * self._plans[:, :1]], 1) + chunk[..., unified.WHEEL_ACTIONS]
            self._planned = xp.concat([self._planned[:, 1:], 0 * self._planned[:, :1]], 1) + 1
            self.action = self._plans[:, 0] / self._planned[:, 0]
        return self.action
