"""Runs a function's ops on PyTorch's tensors. In a region, a scalar is a tensor of all its values.

Integers are held as signed ones, since PyTorch has few ops on the others.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ... import _native
from ..._core.elements import dtype_named, is_known
from ..._core.program_cache import MOST_PROGRAMS
from .._arrays import torch_dtype
from .._import.function import UnsupportedError
from .rows import Rows

_Rule = TypeVar("_Rule", bound=Callable[..., Any])
RULES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[_Rule], _Rule]:
    """It takes the op, and then each operand, or a list for each group if some are optional."""

    def add(function: _Rule) -> _Rule:
        RULES.update({name if "." in name else f"jagged.{name}": function for name in names})
        return function

    return add


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def list_ops(source: str) -> dict[str, Any]:
    """As lib/CAPI/ListOps.cpp has it."""
    return json.loads(_native.list_ops(source))  # type: ignore[no-any-return]


class Type(NamedTuple):
    element: str
    # Of a dense tensor, or of the values. None is a dynamic size.
    shape: Sequence[int | None] | None
    # For each jagged axis: the least and the greatest length, and whether all are equal.
    levels: Sequence[tuple[int, int, bool]]

    @property
    def is_unsigned(self) -> bool:
        return self.element.startswith("ui")

    @property
    def dtype(self) -> torch.dtype:
        name = self.element[self.element.startswith(("ui", "si")) :]
        if not is_known(name):
            raise UnsupportedError(f"PyTorch has no elements of the type {self.element}")
        return torch_dtype(dtype_named(name))


class Op:
    def __init__(self, frame: "Frame", listed: dict[str, Any]) -> None:
        self.name, self.frame, self.regions = listed["name"], frame, listed["regions"]
        self._attributes = listed["attributes"]
        self.operand_types = [frame.types[number] for number in listed["operands"]]
        self.types = [Type(*kind) for _, kind in listed["results"]]

    def __getitem__(self, attribute: str) -> Any:
        return self._attributes.get(attribute)

    @property
    def dtype(self) -> torch.dtype:
        return self.types[0].dtype

    def run(self, region: int, arguments: Sequence[Any], where: Tensor | None = None) -> list[Any]:
        """A check in the region counts only `where` that is true."""
        outer = self.frame.active
        if where is not None:
            self.frame.active = where if outer is None else where & outer
        results = self.frame.run(self.regions[region], arguments)
        self.frame.active = outer
        return results


class Frame:
    def __init__(self) -> None:
        self.values: dict[int, Any] = {}
        self.types: dict[int, Type] = {}
        self.active: Tensor | None = None

    def run(self, block: dict[str, Any], arguments: Sequence[Any]) -> list[Any]:
        self._define(block["arguments"], arguments)
        *ops, last = block["ops"]
        for listed in ops:
            op, operands = Op(self, listed), [self.values[n] for n in listed["operands"]]
            if op.name not in RULES:
                raise UnsupportedError(f"there is no rule for {op.name}")
            if sizes := op["operandSegmentSizes"]:
                left = iter(operands)
                operands = [[next(left) for _ in range(size)] for size in sizes]
            found = RULES[op.name](op, *operands)
            self._define(listed["results"], found if type(found) is list else [found])
        return [self.values[number] for number in last["operands"]]

    def _define(self, defined: Sequence[Any], values: Sequence[Any]) -> None:
        for (number, kind), value in zip(defined, values, strict=True):
            self.types[number] = Type(*kind)
            is_dense = isinstance(value, Rows) and not value.depth
            self.values[number] = value.values if is_dense else value
