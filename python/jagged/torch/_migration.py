"""Turns a recipe of version 1, which is a list of Python calls, into IR by tracing those calls."""

import functools
import json
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import jagged

from .._core.conventions import Conventions
from .._core.operators import MethodOps
from .._core.program_cache import MOST_PROGRAMS
from .._core.traced import SLICE, TracedTensor, TracedValue
from .._ops.embedding import embed_keyed
from .._tables.remap import remap_keyed
from ._arrays import Integer
from ._forms import leaves_of
from ._recipe import read_dtype
from ._record import Recorder, parts_of
from ._symbols import Question, find_facts
from ._tables import TensorTable

_Keyed = jagged.KeyedJaggedTensor

# The calls that are no public function or method of the same name. Many start with a tuple.
_CALLS: dict[str, Callable[..., object]] = {
    "_keyed.KeyedJaggedTensor._get_rows": _Keyed._get_rows,
    "_keyed_ops.concat": lambda _, tensors: _Keyed.concat(tensors),
    "_keyed_ops.expand": lambda _, keyed: keyed.expand(),
    "_keyed_ops.permute": lambda static, keyed: keyed.permute(*static),
    "_keyed_ops.select": lambda _, keyed, samples: keyed[samples],
    "_keyed_ops.split": lambda static, keyed: keyed.split(np.diff(*static)),
    "_keyed_parts.read_parts": lambda *given: _Keyed(*given)._parts,
    "_layouts._describe": lambda static, x: getattr(x, static[0].removeprefix("jagged.")),
    "_pooling._embed_keyed": embed_keyed,
    "_pooling._reduce_keyed": lambda static, keyed: jagged.reduce(keyed, *static),
    "_remap._remap": lambda _, x, table: jagged.remap(x, table),
    "_remap._remap_keyed": remap_keyed,
    "_structure._mask": lambda static, x, width: jagged.mask(x, width, pad_side=static[0]),
    "_structure._positions": lambda _, x: jagged.positions(x),
    "_tensor.TracedJagged.nested_offsets": lambda x: x.nested_offsets,
    "_tensor.TracedJagged.values": lambda x: x.values,
    "_tracing.TracedNumber.__neg__": operator.neg,
    "_tracing.TracedTensor.shape": lambda x: x.shape,
}
_DECODERS: dict[str, Callable[..., object]] = {
    "complex": complex,
    "dict": lambda *items: dict(items),
    "dtype": read_dtype,
    "ellipsis": lambda: ...,
    "keyed": _Keyed._put_together,
    "scalar": lambda dtype, number: dtype.type(number),
    "slice": slice,
    "table": TensorTable._put_together,
    "tuple": lambda *items: items,
    "ufunc": lambda name: vars(np)[name],
}


class _Conventions(Conventions):
    refuses_ambiguity = False


def _decode(value: Any, known: dict[int, object]) -> Any:
    if isinstance(value, list):
        return [_decode(item, known) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return known[content] if tag == "v" else _DECODERS[tag](*_decode(content, known))


def _with_arrays(index: object) -> tuple[object, ...]:
    """Nested lists of equal lengths were an array, as a tuple among the items still is."""

    def is_rectangle(item: object) -> bool:
        cells = np.array(item if isinstance(item, list) else None, object)
        return cells.ndim > 1 and list not in map(type, cells.flat)

    items: Any = index if isinstance(index, tuple) else [index]
    return tuple(tuple(item) if is_rectangle(item) else item for item in items)


def _call(name: str, args: list[Any], kwargs: dict[str, Any]) -> object:
    module, own, *reflected = name.split(".")
    if module in ("size", "number"):
        return getattr(operator, own.removesuffix("i"))(*(args[::-1] if reflected else args))
    if module == "_indexing":
        holder, key = (kwargs, "index") if "index" in kwargs else (args, -1)
        holder[key] = _with_arrays(holder[key])  # type: ignore[index]
    function = _CALLS.get(name) or getattr(jagged if own in jagged.__all__ else MethodOps, own)
    return function(*args, **kwargs)


def _to_form(kind: str, axes: list[str], dtype: str, offsets: str) -> tuple[object, ...]:
    levels = [axis for axis in axes if axis.startswith("[")]
    details = len(axes) - len(levels), False, "x".join(levels), getattr(torch, offsets or "int64")
    return (kind, getattr(torch, dtype), *details) if dtype else (kind,)


@functools.lru_cache(MOST_PROGRAMS)
def _trace(text: str, facts: tuple[Question, ...]) -> tuple[str, list[Question]]:
    _, variables, arguments, steps, results, is_window = json.loads(text)
    recorder = Recorder(_Conventions(), facts)
    known = {number: recorder.add_input(_to_form(*variables[number])) for number in arguments}
    outputs, kept, first = list[TracedValue](), list[TracedValue](), recorder.count_inputs()
    with recorder.activate():
        for name, args, kwargs, numbers in steps:
            found = list(leaves_of(_call(name, _decode(args, known), _decode(kwargs, known))))
            for leaf in found:
                if isinstance(leaf, TracedTensor):
                    # The graph around the op takes a slice to have all the values of its source.
                    leaf._marks &= ~SLICE
            known |= dict(zip(numbers, found, strict=True))
        # The graph around the op relies on which parts were outputs.
        for number, places in results:
            result: Any = recorder.to_result(known[number])
            if places[1:] and places[0] >= first and not is_window:
                # This copy has zeros outside the window, which the graph may sum up.
                result = jagged.where(True, result, result)
            for part, place in zip(parts_of(result), places, strict=True):
                (outputs if place >= first else kept).append(part)
        return recorder.write(outputs, kept, is_window), recorder.questions


def migrate(text: str, integers: Sequence[Integer] | None) -> str:
    """Any other recipe stays as it is."""
    if not text.startswith("[1,"):
        return text
    facts: tuple[Question, ...] = ()
    while more := find_facts(_trace(text, facts)[1], integers or ()):
        facts += more
    return _trace(text, facts)[0]
