"""Lets a custom op in compiled code call the module that it came from."""

import itertools
import json
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._keyed import KeyedJaggedTensor
from .._tensor import JaggedTensor

_numbers = itertools.count()
_modules: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

# What `take_apart` gives, in the schema of an op.
IDS_SCHEMA = "Tensor?[] parts, str form, SymInt[] strides"


class Handled(torch.nn.Module):  # type: ignore[misc]
    """Its handle is a tensor, so modules of one kind share their compiled code."""

    def __init__(self) -> None:
        super().__init__()
        self._take_handle()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._take_handle()

    def _take_handle(self) -> None:
        _modules[number := next(_numbers)] = self
        with torch.inference_mode(False):
            self._handle = torch.tensor(number, device="cpu")


def find_module(handle: Tensor) -> Any:
    if (module := _modules.get(int(handle))) is None:
        raise RuntimeError("the module that this step belongs to has been deleted")
    return module


_write = torch.compiler.assume_constant_result(lambda *form: json.dumps(form))


def take_apart(ids: Any) -> tuple[list[Tensor | None], str, list[Any]]:
    """Of a dense, jagged or keyed tensor."""
    if isinstance(ids, KeyedJaggedTensor):
        rows, weights, inverse, _, ranks = ids._parts
        parts = [rows.values, rows.offsets, None if weights is None else weights.values, inverse]
        strides = [ids._parts.stride] if ranks is None else ids.stride_per_key
        return parts, _write(rows._levels, ids._keys, ranks is None), strides
    if isinstance(ids, JaggedTensor):
        return [ids.values, *ids.nested_offsets], _write(ids._levels, None, True), [0]
    return [ids], _write("", None, True), [0]


def put_together(parts: Sequence[Any], form: str, strides: Sequence[int]) -> Any:
    levels, keys, is_fixed = json.loads(form)
    if keys is None:
        return JaggedTensor(parts[0], parts[1:], levels) if levels else parts[0]
    values, offsets, weights, inverse = parts
    rows = [x if x is None else JaggedTensor(x, [offsets], levels) for x in (values, weights)]
    batch = (strides[0], None) if is_fixed else (None, tuple((count,) for count in strides))
    return KeyedJaggedTensor._put_together(tuple(keys), (*rows, inverse, *batch))
