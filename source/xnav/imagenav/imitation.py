"""The quick agent's second stage: DAgger. The eyes are fixed, so only their few cues are stored and replayed."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from xnav.compiling import compiled
from xnav.contract.frames import length, rotate
from xnav.contract.image_goal import SUCCESS_M, Action, draw_action
from xnav.imagenav.agent import HIDDEN, NOTES, Mind, QuickAgent, in_slices
from xnav.imagenav.eyes import SIGHT_SIZE
from xnav.imagenav.habits import MOTION, mirrored
from xnav.imagenav.task import ImageNavTask
from xnav.imagenav.teacher import Teacher
from xnav.learning.fitting import TOTAL, Fitter, Replay
from xnav.learning.ranks import Ranks

STEPS = 32
"""In each iteration, and in each sequence learned from."""
_PASSES = 4
_TEACHER_SHARE = 0.3
"""Of the iterations, over which the teacher hands over the driving."""
_ARRIVED_M = 0.9 * SUCCESS_M


class Lessons:
    def __init__(self, agent: QuickAgent, task: ImageNavTask) -> None:
        self._agent, self._task, self._teacher = agent, task, Teacher(task.walkers)
        self._goal, self._hidden, self._noted = (
            torch.zeros(task.num_envs, size, device=task.device) for size in (SIGHT_SIZE, HIDDEN, NOTES)
        )
        self._handover = _TEACHER_SHARE * torch.rand(task.num_envs, device=task.device) ** 2
        self._new = task.walkers.everyone
        self._cues = compiled(lambda image, *rest: agent.cues(agent.encode(image), *rest), task.device)

    @torch.no_grad()
    def collect(self, progress: float) -> dict[str, Tensor]:
        """A sequence of steps for each robot."""
        first, steps = self._hidden, [self._step(progress) for _ in range(STEPS)]
        return {name: torch.stack([step[name] for step in steps], 1) for name in steps[0]} | {"hidden": first}

    def _perceive(self, image: Tensor, goal: Tensor, last_action: Tensor, noted: Tensor) -> Tensor:
        cues, noted[:] = self._cues(image, goal, last_action, noted)
        return cues

    def _step(self, progress: float) -> dict[str, Tensor]:
        agent, teacher, walkers = self._agent, self._teacher, self._task.walkers
        if len(self._new):
            teacher.show_goal(self._new, photos := walkers.photograph_goal(self._new))
            self._goal[self._new], self._noted[self._new] = in_slices(agent.encode, photos.image), 0
        views, going = walkers.look(walkers.everyone), (walkers.steps > 0)[:, None]
        cues = in_slices(self._perceive, views.image, self._goal, walkers.last_action, self._noted)
        chances, self._hidden = agent.think(cues, self._hidden * going, walkers.steps[:, None])
        advice, done = teacher.advise(views)
        offset = rotate(walkers.goal[:, :2] - walkers.pose[:, :2], -walkers.pose[:, 2])
        turn = walkers.goal[:, 2:] - walkers.pose[:, 2:]
        rows = {
            "cues": cues,
            "going": going,
            "advice": advice,
            "arrived": walkers.distance < _ARRIVED_M,
            "goal": torch.cat([offset * (2 / length(offset).clamp(min=2))[:, None], turn.cos(), turn.sin()], 1),
            "noticed": teacher.noticed,
            "done": done,
        }
        led = progress < self._handover
        # A wrong stop is not carried out, so that the lesson goes on.
        stops = chances[:, Action.STOP] > 0
        stop = torch.where(led, done, stops & (walkers.distance <= SUCCESS_M))
        moves = torch.where((led | stops)[:, None], advice, chances[:, : Action.STOP])
        actions = torch.where(stop, Action.STOP, draw_action(moves, torch.rand_like(self._handover)))
        self._new = self._task.step(actions).restarted
        return rows


def mind_loss(mind: Mind, rows: dict[str, Tensor]) -> dict[str, Tensor]:
    cues, going, hidden, hiddens = rows["cues"], rows["going"], rows["hidden"], []
    read = mind.read(cues)
    for now, keep in zip(read.unbind(1), going.unbind(1), strict=True):
        hiddens.append(hidden := mind.remember(now, hidden * keep))
    memory = torch.stack(hiddens, 1)
    head = mind.head(torch.cat([memory, read], 2))
    logits = mind.act(head)
    steering = -((1 - rows["done"]) * (rows["advice"] * logits[..., : Action.STOP].log_softmax(2)).sum(2)).mean()
    stopping = functional.binary_cross_entropy_with_logits(logits[..., Action.STOP], rows["arrived"])
    locating = (rows["noticed"] * (mind.locate(head) - rows["goal"]).abs().mean(2)).mean()

    # The memory also foretells the motion that the eyes will report next. The labels are the agent's own cues.
    taken, motion = cues[:, 1:, : len(Action)] / 2, cues[:, 1:, len(Action) : len(Action) + MOTION]
    ahead, turning = mind.foresee(memory[:, :-1]).split(MOTION, 2)
    stepped, turned = taken[..., Action.FORWARD, None], taken[..., Action.LEFT : Action.STOP].sum(2, keepdim=True)
    foreseeing = (stepped * (ahead - motion).abs() + turned * (turning - mirrored(motion, taken)).abs()).mean()
    losses = {"steering": steering, "stopping": stopping, "locating": locating, "foreseeing": foreseeing}
    total = steering + 1.5 * stopping + locating + 2 * foreseeing
    return {TOTAL: total} | {f"Loss/{name}": value for name, value in losses.items()}


def teach_mind(agent: QuickAgent, task: ImageNavTask, span: range, ranks: Ranks) -> Iterator[dict[str, float]]:
    settings, lessons = task.settings.quick, Lessons(agent, task)
    replay = Replay(settings.memory_gb, max(len(span) // 3, 1) * task.num_envs)
    fitter = Fitter(partial(mind_loss, agent.mind), list(agent.mind.parameters()), settings.learning_rate / 2, ranks)
    for iteration in span:
        replay.add(lessons.collect(progress := iteration / span.stop))
        yield task.drain_log() | fitter.fit(replay, _PASSES * task.num_envs, progress)
