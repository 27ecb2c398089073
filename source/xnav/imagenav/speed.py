"""Times the quick agent's training, rendering included, and a step of the runtime."""

import time
from typing import Any

import numpy as np

from xnav.evaluation.training_speed import rate
from xnav.imagenav import training
from xnav.imagenav.checkpoint import Trained, new_agent
from xnav.imagenav.settings import load_settings
from xnav.imagenav.task import training_site
from xnav.learning.ranks import Ranks
from xnav.runtime.image_navigator import ImageNavigator
from xnav.tasks.simulation import choose_device

_TASK = "ImageNav-Large"


def measure(device: str, seconds: float) -> dict[str, Any]:
    settings, device = load_settings(_TASK, ["imagenav.houses=64"]), choose_device(device)
    trained, site = Trained(settings, new_agent(settings), _TASK), training_site(settings, 0, 0, device)
    robots, rng = training.default_robots(settings, device), np.random.default_rng(0)
    frames, rates = {}, {}
    for name, total in training.stages(settings).items():
        iterations, each = training.start_stage(name, trained, site, robots, rng, range(total), Ranks(device))
        frames[name], rates[name] = total * each, rate(iterations.__next__, each, seconds, device)
    whole = sum(frames.values()) / sum(frames[name] / rates[name] for name in rates)

    navigator, steps = ImageNavigator(), {}
    for height, width in ((480, 640), (1536, 2048)):
        image, times = rng.integers(0, 256, (height, width, 3), np.uint8), [time.perf_counter()]
        goal = navigator.prepare(image)
        for _ in range(50):
            navigator.step(image, goal)
            times.append(time.perf_counter())
        steps[f"{width} x {height}"] = 1000 * float(np.median(np.diff(times)))
    return {"frames_per_second": whole, "stages": rates, "robots": robots, "step_ms": steps}
