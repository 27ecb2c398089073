"""Success on unseen bodies, against the number of training bodies.

Every arm has the same environments and steps, and Table C.I's conditions still differ between its environments.
"""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveInt

from xnav.errors import XNavError
from xnav.studies.cells import Cells
from xnav.studies.findings import Findings, Table
from xnav.studies.scoring import Episodes, Exam, close_up, outcomes, pooled, scores
from xnav.studies.training import ExpertBudget


@dataclass(frozen=True)
class Settings:
    task: str
    bodies: Annotated[list[PositiveInt], Field(min_length=1)]
    seeds: PositiveInt
    expert: ExpertBudget
    exam: Exam

    def __post_init__(self) -> None:
        if max(self.bodies) > self.expert.num_envs:
            raise XNavError(f"{max(self.bodies)} bodies need as many environments; raise expert.num_envs")


def run(settings: Settings, cells: Cells) -> Findings:
    robot = settings.expert.settings(settings.task, []).env.robot
    arms: dict[int, list[Episodes]] = {count: [] for count in sorted(settings.bodies)}
    for seed in range(cells.seed, cells.seed + settings.seeds):
        for count in reversed(arms):
            cells.say(f"\nTraining bodies: {count:,}")
            path = settings.expert.train(cells, settings.task, [f"env.bodies={count}"], seed)
            arms[count].append(settings.exam.of_expert(cells, path, robot, seed))
    rows = [{"Training bodies": count} | scores(*runs) for count, runs in arms.items()]
    note = f"Each expert had about {settings.expert.steps:,} steps. Intervals are over episodes, not over seeds."
    table = Table(f"{settings.task} experts on unseen bodies", rows, note)
    fewest = close_up("fewest", f"the fewest training bodies, {min(arms)}", pooled(arms[min(arms)]))
    data = {str(count): [outcomes(episodes) for episodes in runs] for count, runs in arms.items()}
    return Findings({"scaling": table, "success": table.plot("Success"), **fewest}, data)
