"""What a custom op runs: a function in IR, and how the host gives it its arguments.

It is an argument of the op, as JSON, so that a saved program needs nothing but this package.
"""

import functools
import json
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from .. import _native
from .._core import feeds
from .._core.arrays import Portable
from .._core.conversions import to_elements, to_operand
from .._core.elements import DType, element_of, to_dtype, to_index
from .._core.program_cache import MOST_PROGRAMS
from .._core.tensor import read_facts
from .._core.tracing import StaticSizes
from .._ops.keyed_parts import check_parts
from ._tables import TableArray

VERSION = 2

# A number, a string, None, or a tag and its content. These tags name something by its number:
# "tensor", "integer" and "real" an input of the op, and "result" one of the function.
Code: TypeAlias = Any

ARITHMETIC: dict[str, Callable[..., Any]] = {
    name: getattr(operator, name)
    for name in ("abs", "add", "floordiv", "mod", "mul", "neg", "pow", "sub", "truediv")
}
# The functions of formulas, by their tags. Saved programs hold the tags and the arguments.
_FUNCTIONS: dict[str, Callable[..., object]] = {
    **ARITHMETIC,
    "constant": feeds.identity,
    "count": feeds.require_count,
    "divisor": feeds.require_divisor,
    "elements": to_elements,
    "equal": feeds.require_equal,
    "index": to_index,
    "keyed": check_parts,
    "len": len,
    "list": feeds.list_as_array,
    "lookup": feeds.array_of_table,
    "operand": to_operand,
    "reach": feeds.require_reach,
    "size": feeds.size_of,
    "table": TableArray,
}
_TAGS = {function: tag for tag, function in _FUNCTIONS.items()}


class Argument(NamedTuple):
    """Of the function. It is a tensor that the op is given, or else the host computes it."""

    code: Code
    # For the first kind, the sizes that the code is specialized to. For the second, its type.
    static: Sequence[StaticSizes] = ()
    element: str = ""
    shape: Sequence[int] | None = None


class Recipe(NamedTuple):
    source: str
    # The jagged axes of each tensor. The op is given its values, and then its offsets.
    levels: list[str]
    arguments: list[Argument]
    # Formulas that raise for bad numbers.
    checks: list[Code]
    # The first results are the op's outputs. The others keep what is checked from being dropped.
    output_count: int
    # The first output is consecutive entries of the first tensor, and the op says which as the
    # sizes of an empty tensor.
    is_window: bool
    # Each makes the op the gradient of what it was. It lists the tensors whose gradients are the
    # new outputs, and the former outputs whose upstreams are further tensors.
    pullbacks: Sequence[tuple[list[int], list[int]]] = ()
    # So many of the last results are further outputs, which only a pullback reads. It is given them
    # after the upstreams of all outputs.
    residual_count: int = 0

    def write(self) -> str:
        return json.dumps([VERSION, *self], separators=(",", ":"))

    def pick_outputs(self, results: Sequence[Any]) -> list[Any]:
        return [*results[: self.output_count], *results[len(results) - self.residual_count :]]

    def group(self, parts: Sequence[Any]) -> list[Sequence[Any]]:
        """The parts of each tensor."""
        left = iter(parts)
        return [[next(left) for _ in range(count_parts(levels))] for levels in self.levels]


def count_parts(levels: str) -> int:
    return 1 + len(read_facts(levels))


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def read(text: str) -> Recipe:
    version, *parts = json.loads(text)
    if version != VERSION:
        raise ValueError(
            f"the program has format version {version}, but this release of jagged reads "
            f"up to {VERSION}"
        )
    recipe = Recipe(*parts)
    return recipe._replace(arguments=[Argument(*argument) for argument in recipe.arguments])


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def add_residuals(text: str) -> str:
    """The recipe for a call whose gradient will be asked for."""
    recipe = read(text)
    if recipe.pullbacks:
        return text
    found = json.loads(_native.return_residuals(recipe.source))
    if not found["count"]:
        return text
    return recipe._replace(source=found["source"], residual_count=found["count"]).write()


def read_dtype(name: str) -> DType:
    """A narrow float is read as PyTorch's, whether or not ml_dtypes is loaded."""
    return to_dtype(getattr(torch, name, name))


def encode(value: object, refer: Callable[[Any], Code]) -> Code:
    """Of a formula or an argument of one. `refer` encodes a leaf or a traced value."""
    if isinstance(value, np.ndarray | np.generic | complex):
        array = np.asarray(value)
        return "array", element_of(array.dtype).name, array.shape, array.tobytes().hex()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.dtype):
        return "dtype", element_of(value).name
    if isinstance(value, tuple | range):
        return "tuple", *[encode(item, refer) for item in value]
    if isinstance(value, feeds.Formula):
        return _TAGS[value.function], *[encode(item, refer) for item in value.arguments]
    return refer(value)


def decode(code: Code, find: Callable[[str, int], object]) -> Any:
    if not isinstance(code, list):
        return code
    tag, *content = code
    if tag == "array":
        name, shape, digits = content
        return np.frombuffer(bytes.fromhex(digits), read_dtype(name)).reshape(shape).view(Portable)
    if tag == "dtype":
        return read_dtype(*content)
    if tag != "tuple" and tag not in _FUNCTIONS:
        return find(tag, *content)
    items = [decode(item, find) for item in content]
    return tuple(items) if tag == "tuple" else feeds.Formula(_FUNCTIONS[tag], *items)
