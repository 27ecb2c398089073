"""Lets one formula run on NumPy arrays and on torch tensors, without importing torch."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

Array = Any
"""A NumPy array or a torch tensor. Shapes are written `[..., n]`: any leading batch axes are kept."""


def namespace(array: Array) -> Any:
    """The module, `numpy` or `torch`, whose functions take `array`."""
    return np if isinstance(array, (np.ndarray, np.generic)) else sys.modules["torch"]


def constant(values: Any, like: Array) -> Array:
    """`values` as an array of the type, precision and device of `like`. It must not be changed in place."""
    if getattr(like, "is_cuda", False):
        array = np.asarray(values, dtype=np.float64)
        return _uploaded(array.tobytes(), array.shape, like.dtype, like.device)
    return namespace(like).asarray(values, dtype=like.dtype, device=like.device)


@lru_cache(maxsize=64)
def _uploaded(content: bytes, shape: tuple[int, ...], dtype: Any, device: Any) -> Array:
    """Copying to a GPU waits for all its work, so a constant goes there once."""
    return sys.modules["torch"].tensor(np.frombuffer(content).reshape(shape), dtype=dtype, device=device)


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
