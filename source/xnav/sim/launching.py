"""Runs Warp kernels on torch's tensors."""

from typing import Any

import torch
import warp as wp


def start_warp() -> None:
    wp.config.log_level = wp.LOG_WARNING
    wp.init()


def launch(kernel: Any, dim: int | tuple[int, ...], device: torch.device, *arguments: Any) -> None:
    """Runs on torch's stream, so that neither side waits for the other."""
    stream = wp.stream_from_torch(device) if device.type == "cuda" else None
    arrays = [a.contiguous() if isinstance(a, torch.Tensor) else a for a in arguments]
    wp.launch(kernel, dim, arrays, device=str(device), stream=stream)
