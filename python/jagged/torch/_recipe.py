"""A traced function as text: the calls that it makes, which any process can make again.

It is an argument of the custom op, so that a saved program needs nothing but this package.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .._core.elements import element_of, to_dtype
from .._core.program_cache import MOST_PROGRAMS
from .._ops.keyed import KeyedJaggedTensor
from ._migration import migrate_from_1
from ._tables import TensorTable

# It changes with the names and the arguments of the calls, private ones too.
VERSION = 2


class Variable(NamedTuple):
    """An argument, or a value that a step makes."""

    # "tensor", "jagged", "integer" or "real".
    kind: str
    # As in the type: "?" or a size for a dense axis, and brackets for a jagged one.
    axes: Sequence[str] = ()
    dtype: str = ""
    offsets_dtype: str = ""

    @property
    def levels(self) -> list[str]:
        return [axis for axis in self.axes if axis.startswith("[")]


class Step(NamedTuple):
    call: str
    args: Any
    kwargs: Any
    # For each leaf of the result, its variable or None.
    results: list[int | None]


class Result(NamedTuple):
    variable: int
    # For its values and then each list of offsets, a position among the op's tensors and then its
    # outputs. What a result shares with an input is thus never an output.
    places: list[int]


class Recipe(NamedTuple):
    variables: list[Variable]
    arguments: list[int]
    steps: list[Step]
    results: list[Result]
    # The values of the one result are consecutive entries of the first tensor, and the op says
    # which as the sizes of an empty tensor.
    is_window: bool
    # The arguments of `TorchConventions`, or None for NumPy's.
    conventions: Sequence[Any] | None

    def write(self) -> str:
        return json.dumps([VERSION, *self], separators=(",", ":"))

    def bind(self, tensors: Any, integers: Any, reals: Any, make: Callable[..., Any]) -> list[Any]:
        """The arguments. `make(variable, values, *offsets)` gives each that is a tensor."""
        tensors, numbers = iter(tensors), {"integer": iter(integers or ()), "real": iter(reals)}
        return [
            next(numbers[own.kind])
            if own.kind in numbers
            else make(own, *[next(tensors) for _ in range(1 + len(own.levels))])
            for own in map(self.variables.__getitem__, self.arguments)
        ]

    def follow(self, arguments: Sequence[Any], take: Callable[..., Any]) -> list[Any]:
        """The results, if `take(step, args, kwargs)` gives the leaves of that of each step."""
        known = dict(zip(self.arguments, arguments, strict=True))
        for step in self.steps:
            result = take(step, decode(step.args, known), decode(step.kwargs, known))
            pairs = zip(step.results, result, strict=True)
            known |= {number: leaf for number, leaf in pairs if number is not None}
        return [known[result.variable] for result in self.results]


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def read(text: str) -> Recipe:
    version, *parts = json.loads(text)
    if version == 1:
        parts = migrate_from_1(*parts)
    elif version != VERSION:
        raise ValueError(
            f"the program has format version {version}, but this release of jagged reads "
            f"up to {VERSION}"
        )
    variables, arguments, steps, results, is_window, conventions = parts
    return Recipe(
        [Variable(*variable) for variable in variables],
        arguments,
        [Step(*step) for step in steps],
        [Result(*result) for result in results],
        is_window,
        conventions,
    )


def encode(value: Any, refer: Callable[[Any], Any]) -> Any:
    """An argument of a step in JSON's types. `refer` encodes tensors, numbers and tables."""

    def each(items: Any) -> list[Any]:
        return [encode(item, refer) for item in items]

    if isinstance(value, np.generic):
        return {"scalar": each([value.dtype, value.item()])}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": each(value.items())}
    if isinstance(value, slice):
        return {"slice": each([value.start, value.stop, value.step])}
    if value is ...:
        return {"ellipsis": []}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, np.ufunc):
        return {"ufunc": [value.__name__]}
    if isinstance(value, np.dtype | torch.dtype | type):
        return {"dtype": [element_of(to_dtype(value)).name]}
    if isinstance(value, KeyedJaggedTensor | TensorTable):
        return {"table" if isinstance(value, TensorTable) else "keyed": each(value._take_apart())}
    return refer(value)


def _find_ufunc(name: str) -> np.ufunc:
    if not isinstance(ufunc := getattr(np, name, None), np.ufunc):
        raise TypeError(f"NumPy has no ufunc {name}")
    return ufunc


_DECODERS: dict[str, Callable[..., Any]] = {
    "scalar": lambda dtype, number: dtype.type(number),
    "tuple": lambda *items: items,
    "dict": lambda *items: dict(items),
    "slice": slice,
    "ellipsis": lambda: ...,
    "complex": complex,
    "ufunc": _find_ufunc,
    "dtype": lambda name: to_dtype(getattr(torch, name, name)),
    "keyed": KeyedJaggedTensor._put_together,
    "table": TensorTable._put_together,
}


def decode(value: Any, known: Any) -> Any:
    if isinstance(value, list):
        return [decode(item, known) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return known[content] if tag == "v" else _DECODERS[tag](*decode(content, known))
