"""Paddle, Awkward, Arrow, Polars and Numba, and their views of the inputs."""

import functools
import importlib
from typing import Any

import numpy as np
import peers
from cases import Arrays
from inputs import Array, Rows


@functools.cache
def paddle() -> Any:
    """Paddle takes its thread count from the environment."""
    module = importlib.import_module("paddle")
    module.set_grad_enabled(False)
    return module


def paddle_tensor(array: Array) -> Any:
    return paddle().to_tensor(array)


@functools.cache
def awkward() -> Any:
    return importlib.import_module("awkward")


def awkward_rows(rows: Rows) -> Any:
    ak = awkward()
    offsets, values = ak.index.Index64(rows.offsets), ak.contents.NumpyArray(rows.values)
    return ak.Array(ak.contents.ListOffsetArray(offsets, values))


@functools.cache
def arrow() -> Any:
    module = importlib.import_module("pyarrow")
    importlib.import_module("pyarrow.compute")
    module.set_cpu_count(peers.threads())
    return module


@functools.cache
def polars() -> Any:
    return importlib.import_module("polars")


def polars_rows(rows: Rows) -> Any:
    return polars().Series(arrow().LargeListArray.from_arrays(rows.offsets, rows.values))


def polars_result(series: Any) -> Arrays:
    lengths = series.list.len().to_numpy().astype(np.int64)
    return series.to_arrow().flatten().to_numpy(), lengths


@functools.cache
def numba() -> Any:
    return importlib.import_module("numba")
