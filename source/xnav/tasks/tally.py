"""Sums reward terms and outcomes on the task's device, to be read once an iteration."""

import torch
from torch import Tensor

from xnav.contract.outcome import Outcome


class Tally:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._rows: list[Tensor] = []

    def add(self, terms: dict[str, Tensor], outcome: Tensor) -> None:
        self._names = list(terms)
        means = torch.stack(list(terms.values())).nan_to_num(0, 0, 0).mean(1)
        counts = (outcome == torch.arange(len(Outcome), device=outcome.device)[:, None]).sum(1)
        row = torch.cat([means, counts, counts.new_ones(1)])
        self._rows = [sum(self._rows, row)]

    def drain(self) -> dict[str, float]:
        if not self._rows:
            return {}
        *sums, steps = self._rows.pop().tolist()
        log = {f"Reward/{name}": total / steps for name, total in zip(self._names, sums, strict=False)}
        counts = zip(Outcome, sums[len(self._names) :], strict=True)
        return log | {f"Episodes/{outcome.name.lower()}": n for outcome, n in counts if outcome != Outcome.RUNNING}
