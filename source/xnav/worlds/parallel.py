"""Shares the drawing of many courses among the CPU's cores. Fast marching holds Python's lock, so threads would not."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

MANY_COURSES = 512
"""Fewer are drawn before other processes would pay."""
_MOST_PROCESSES = 16
R = TypeVar("R")


def share_out(function: Callable[..., R], jobs: Sequence[tuple[Any, ...]], courses: int) -> list[R]:
    """`function(*job)` for each job, which together concern so many `courses`. It may use NumPy, but not a GPU."""
    processes = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if courses >= MANY_COURSES else 1
    if processes == 1 or multiprocessing.current_process().daemon:
        return [function(*job) for job in jobs]
    # A forked process must not collect its parent's garbage, some of which may be on a GPU.
    gc.freeze()
    try:
        with multiprocessing.get_context("fork").Pool(processes, _leave_signals_to_parent) as pool:
            return pool.starmap(function, jobs)
    finally:
        gc.unfreeze()


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
