"""`compile`, which calls a function that is written in IR."""

import functools
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from .. import _native
from .._core.elements import DType, dtype_named, is_known
from .._core.emit import wrap_result
from .._core.jit import Jitted
from .._core.program import join_trace
from .._core.tensor import TracedJagged, trace_tensor
from .._core.traced import TracedArray, TracedTensor
from .._core.tracing import Trace
from .._dialects import ir, jagged_ops, tensor_ops
from .keyed import KeyedJaggedTensor
from .keyed_ops import pack, trace_keyed
from .keyed_parts import Parts


class _Slot(NamedTuple):
    """An argument or a result, as `jaggedImportFunction` describes it."""

    kind: str
    element: str = ""
    keys: tuple[str, ...] = ()
    is_variable: bool = False
    has_weights: bool = False
    has_inverse: bool = False
    # The element type of a keyed tensor's rows from each rank, if it has those.
    rank_strides: str = ""

    @property
    def dtype(self) -> DType:
        return dtype_named(self.element)


def _read_slot(fields: dict[str, Any], name: str) -> _Slot:
    slot = _Slot(**fields)._replace(keys=tuple(fields.get("keys", ())))
    if slot.kind != "keyed" and not is_known(slot.element):
        raise TypeError(f"{name} is or holds a {slot.element}, which Python has no type for")
    if slot.rank_strides and name.startswith("result"):
        raise TypeError(f"{name} has rank_strides, which in Python stay on the host")
    return slot


def _take(trace: Trace, given: Any, slot: _Slot, name: str, seen: list[TracedTensor]) -> ir.Value:
    """The operand for an argument. A tensor is added to those `seen`."""
    if slot.kind == "scalar":
        if getattr(given, "ndim", 0) or isinstance(given, list | tuple | dict | str | None):
            raise TypeError(f"{name} must be a number")
        is_size = slot.element == ir.INDEX.element
        return trace.size(given, name) if is_size else trace.fill(given, slot.dtype)
    if isinstance(given, KeyedJaggedTensor):
        given = trace_keyed(trace, given)
        seen.append(given._parts.rows)
        ranks = given._parts.ranks if slot.rank_strides else None
        return pack(trace, given, ranks and trace.array_of(ranks, dtype_named(slot.rank_strides)))
    is_list = isinstance(given, list | tuple) and slot.kind == "tensor"
    try:
        x = trace.array_of(given, slot.dtype) if is_list else trace_tensor(trace, given)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    seen.append(x._trim() if isinstance(x, TracedJagged) else x)
    return x._value


def _give(trace: Trace, value: ir.Value, slot: _Slot, seen: list[TracedTensor]) -> object:
    if slot.kind == "keyed":
        parts = [wrap_result(trace, own, seen) for own in jagged_ops.keyed_unpack(trace, value)]
        inverse = parts.pop() if slot.has_inverse else None
        weights = parts.pop() if slot.has_weights else None
        rows, *strides = parts
        batch = (None, tuple(zip(strides))) if slot.is_variable else (strides[0], None)
        return KeyedJaggedTensor._put_together(slot.keys, Parts(rows, weights, inverse, *batch))
    if slot.kind == "tensor" or slot.element == ir.INDEX.element:
        return wrap_result(trace, value, seen)
    boxed = tensor_ops.from_elements(trace, [value], result_type=ir.Type(slot.element, ()))
    number = TracedArray(trace, boxed, slot.dtype, 0, None, False)
    number._number_class = {"b": bool, "c": complex, "i": int, "u": int}.get(slot.dtype.kind, float)
    return number


def _call(
    trace: Trace,
    source: str,
    arguments: tuple[_Slot, ...],
    results: tuple[_Slot, ...],
    *given: object,
) -> object:
    if len(given) != len(arguments):
        raise TypeError(f"the function takes {len(arguments)} arguments, but got {len(given)}")
    seen: list[TracedTensor] = []
    operands = [
        _take(trace, x, slot, f"argument {number}", seen)
        for number, (x, slot) in enumerate(zip(given, arguments, strict=True))
    ]
    # A list belongs to no library, so the results are not its to decide.
    seen.sort(key=lambda x: x._library is None)
    trace.locate()
    trace.has_imports = True
    values = trace.builder.add_call(source, operands)
    found = [_give(trace, value, slot, seen) for value, slot in zip(values, results, strict=True)]
    return found[0] if len(found) == 1 else tuple(found) or None


def compile(source: str | bytes | os.PathLike[str], function: str = "main") -> Jitted[..., Any]:
    """A function of a module in IR, given as text, bytecode or a path, as a jitted function.

    It takes and gives arrays, jagged and keyed tensors, and numbers; several results are a tuple.
    Dtypes must be those of the signature, and its sizes and facts are checked in each call.
    """
    file = "<string>"
    if isinstance(source, os.PathLike):
        file, source = (
            os.fspath(source).encode(errors="replace").decode(),
            Path(source).read_bytes(),
        )
    elif not isinstance(source, str | bytes):
        raise TypeError(f"source must be text, bytes or a Path, but it is {type(source).__name__}")
    elif isinstance(source, str) and source.endswith((".mlir", ".mlirbc")) and "\n" not in source:
        raise TypeError(f"a string is taken as IR; to read a file, pass Path({source!r})")
    content = source.encode() if isinstance(source, str) else source
    found = json.loads(_native.import_function(content, file, function))
    arguments, results = (
        tuple(_read_slot(slot, f"{what} {n}") for n, slot in enumerate(found[what + "s"]))
        for what in ("argument", "result")
    )
    call: Any = functools.partial(join_trace, _call, found["source"], arguments, results)
    call.__name__ = call.__qualname__ = function
    return Jitted(call, ())
