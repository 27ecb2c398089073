"""Lets one formula run on NumPy arrays and on torch tensors, without importing torch."""

import sys
from typing import Any

import numpy as np

Array = Any
"""A NumPy array or a torch tensor. Shapes are written `[..., n]`: any leading batch axes are kept."""


def namespace(array: Array) -> Any:
    """The module, `numpy` or `torch`, whose functions take `array`."""
    return np if isinstance(array, (np.ndarray, np.generic)) else sys.modules["torch"]


def constant(values: Any, like: Array) -> Array:
    """`values` as an array of the type, precision and device of `like`."""
    return namespace(like).asarray(values, dtype=like.dtype, device=like.device)
