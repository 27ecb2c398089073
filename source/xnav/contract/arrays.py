"""Lets one formula run on NumPy arrays and on torch tensors, without importing torch."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

Array = Any
"""A NumPy array or a torch tensor. Shapes are written `[..., n]`: any leading batch axes are kept."""
_NUMPY = (np.ndarray, np.generic)


def namespace(array: Array) -> Any:
    """The module, `numpy` or `torch`, whose functions take `array`."""
    return np if isinstance(array, _NUMPY) else sys.modules["torch"]


def constant(values: Any, like: Array) -> Array:
    """`values` as an array of the type, precision and device of `like`. It must not be changed in place."""
    if isinstance(like, _NUMPY):
        return np.asarray(values, dtype=like.dtype)
    return placed(values, like.dtype, like.device)[0]


def placed(values: Any, dtype: Any, device: Any) -> tuple[Array]:
    """`torch.compile` keeps the result in its graph. It tells two such results apart only if each is in a tuple."""
    if device.type == "cpu":
        return (sys.modules["torch"].asarray(values, dtype=dtype, device=device),)
    array = np.asarray(values, dtype=np.float64)
    return (_uploaded(array.tobytes(), array.shape, dtype, device),)


@lru_cache(maxsize=64)
def _uploaded(content: bytes, shape: tuple[int, ...], dtype: Any, device: Any) -> Array:
    """Copying to a GPU waits for all its work, so a constant goes there once."""
    return sys.modules["torch"].tensor(np.frombuffer(content).reshape(shape), dtype=dtype, device=device)


# NumPy's own `stack` and `clip` check their arguments in Python, which costs one robot more than the arithmetic.
def stack(parts: Sequence[Array]) -> Array:
    """Arrays of one shape, along a new last axis."""
    if namespace(parts[0]) is np:
        return np.concatenate([part[..., None] for part in parts], -1)
    return sys.modules["torch"].stack(parts, -1)


def at_least(values: Array, low: float) -> Array:
    return np.maximum(values, low) if namespace(values) is np else values.clamp(min=low)


def at_most(values: Array, high: float) -> Array:
    return np.minimum(values, high) if namespace(values) is np else values.clamp(max=high)


def within(values: Array, low: float, high: float) -> Array:
    return np.minimum(np.maximum(values, low), high) if namespace(values) is np else values.clamp(low, high)


def _flat(index: np.ndarray, width: int) -> np.ndarray:
    return index if len(index) == 1 else index + width * np.arange(len(index))[:, None]


def take(values: Array, index: Array) -> Array:
    """`values[b, index[b, i]]`."""
    return values.take(_flat(index, values.shape[1])) if namespace(values) is np else values.gather(1, index)


def least_by_bin(values: Array, bins: Array, count: int, empty: float) -> Array:
    """`[B, count]`: the least of the `values` `[B, n]` in each bin, or `empty` where that is less."""
    xp = namespace(values)
    least = xp.full((len(values), count), empty, dtype=values.dtype, device=values.device)
    if xp is not np:
        return least.scatter_reduce_(1, bins, values, "amin")
    np.minimum.at(least.reshape(-1), _flat(bins, count).ravel(), values.ravel())
    return least


def whole(values: Array) -> Array:
    """Rounded towards zero, as 64-bit integers."""
    return values.astype(np.int64) if namespace(values) is np else values.long()
