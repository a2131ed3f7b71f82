"""Checks the settings, the ids and the states that tables are given."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import DTypeLike

from .._core.arrays import Library, to_host, to_numpy
from .._core.devices import DeviceLibrary
from .._core.elements import INT64_MAX, Array, require_integers, to_index
from .._core.lookup import refuse_update_in_trace
from .._core.tensor import JaggedTensor
from .._ops.keyed import KeyedJaggedTensor
from .._ops.lists import as_ids
from .replicas import move


def bounded(number: object, what: str, least: int, greatest: int = INT64_MAX) -> int:
    if not least <= (index := to_index(number, what)) <= greatest:
        raise ValueError(f"{what} must be from {least} to {greatest}, but it is {index}")
    return index


def one_of(name: object, what: str, names: Iterable[object]) -> None:
    if name not in list(names):
        raise ValueError(f"{what} must be one of {list(names)}, but it is {name!r}")


def take_ids(ids: object) -> tuple[object, Library]:
    """The array or jagged tensor that an update is given, and its library."""
    refuse_update_in_trace()
    if isinstance(ids, KeyedJaggedTensor):
        ids = ids.rows
    ids = as_ids(ids)
    return ids, ids._library if isinstance(ids, JaggedTensor) else to_numpy(ids)[1]


def draw(random: object, count: int, library: DeviceLibrary | None) -> Array:
    """The float32 numbers from `random`, which is an array, a NumPy generator or None."""
    if random is None or isinstance(random, np.random.Generator):
        random = np.random.default_rng(random).random(count, np.float32)
    numbers, _ = to_numpy(random)
    if numbers.dtype != np.float32 or numbers.ndim != 1:
        raise TypeError(
            f"random must be a list of float32, but it is {numbers.dtype} of shape {numbers.shape}"
        )
    return move(numbers, library)


def own_copy(array: object, what: str) -> Array:
    given = to_host(array)
    if given.size:
        require_integers(given.dtype, what)
    if given.ndim != 1:
        raise ValueError(f"{what} must have 1 axis, but the shape is {given.shape}")
    if given.dtype == np.uint64 and (largest := given.max(initial=0)) > INT64_MAX:
        raise ValueError(f"{what} must fit int64, but one is {largest}")
    return given.astype(np.int64, order="C")


def refuse_unused(state: Mapping[str, object], names: Iterable[str], setting: str) -> None:
    for name in names:
        if name in state:
            raise ValueError(
                f"the state has {name}, which a table with {setting} does not keep; load it into "
                "a table with its own settings, or leave that entry out"
            )


def read_state(
    state: Mapping[str, object], name: str, shape: tuple[int, ...], dtype: DTypeLike
) -> Array:
    """A flat copy of one entry of a state dict."""
    if name not in state:
        raise ValueError(f"the state has no {name}; it has {list(state)}")
    array = to_host(state[name])
    if (array.shape, array.dtype) != (shape, dtype):
        raise ValueError(
            f"{name} must be {np.dtype(dtype)} of shape {shape}, but it is {array.dtype} of shape "
            f"{array.shape}"
        )
    return array.flatten()
