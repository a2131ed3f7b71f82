"""A table as the tensor that its lookups read, so that it is an input like any other."""

import weakref
from typing import Any, NamedTuple

import torch

from .._core.arrays import from_numpy, to_torch
from .._core.devices import device_library
from .._core.feeds import Feed, Formula
from .._core.lookup import Lookup
from .._tables.replicas import library_of
from .._tables.stateful_table import StatefulTable

_CUDA = 2  # kDLCUDA

# By the device address of a table's current tensor.
_owners: weakref.WeakValueDictionary[int, StatefulTable] = weakref.WeakValueDictionary()


class TableArray(NamedTuple):
    array: Any

    def _lookup_array(self, _: object) -> object:
        library = library_of(self.array)
        # A CUDA graph would go on reading this tensor after an update has replaced it.
        if library and library.is_capturing() and (table := _owners.get(self.array.address)):
            return table._lookup_array(library)
        return self.array


class TensorTable(Lookup):
    """A table in a traced function. Its array is an argument, or None if it is stateless."""

    def __init__(self, kind: str, array: Any) -> None:
        self._kind, self._array = kind, array

    def _feed(self) -> Feed:
        return Formula(TableArray, self._array._feed)

    def _take_apart(self) -> tuple[str, tuple[Any, ...]]:
        return self._kind, (self._array,)

    @classmethod
    def _put_together(cls, static: str, parts: tuple[Any, ...]) -> "TensorTable":
        return cls(static, *parts)


class _Watcher:
    """Keeps the tensor in an attribute of the table, where compiled code looks at each call."""

    def __init__(self, name: str, device: Any) -> None:
        self._name = name
        place = _CUDA, device.index
        is_cuda = device.type == "cuda"
        self._library = device_library("torch", torch.from_dlpack, place) if is_cuda else None
        self._array, self._is_from_graph = None, False
        self._contents: tuple[int, int] | None = None

    def __call__(self, table: Any) -> None:
        array = table._lookup_array(self._library)
        contents = table.statistics.used, table.statistics.evictions
        if array is not self._array:
            if self._is_from_graph:
                # That memory has been overwritten.
                torch.autograd.graph.increment_version(vars(table)[self._name])
            if self._library:
                self._is_from_graph = self._library.is_capturing()
                _owners.pop(getattr(self._array, "address", 0), None)
                _owners[array.address] = table
            with torch.inference_mode(False):
                vars(table)[self._name] = from_numpy(array, self._library or to_torch)
        elif contents != self._contents:
            # It was written in place, which a backward pass that is still to come has to know.
            torch.autograd.graph.increment_version(vars(table)[self._name])
        self._array, self._contents = array, contents


def _watch(table: StatefulTable, device: Any) -> str:
    name = f"_tensor_on_{device.type}_{device.index}"
    if name not in vars(table):
        with table._lock:
            if name not in vars(table):
                table._watchers += (_Watcher(name, device),)
    return name


# PyTorch 2.11 takes an object as the `self` of such a function, but not as an argument. It finds
# the method by the name of the function.
StatefulTable._watch = torch.compiler.assume_constant_result(_watch)  # type: ignore[attr-defined]


def tensor_of(table: Any, device: Any) -> Any:
    return getattr(table, table._watch(device))
