"""The ops of FBGEMM and of `jagged.torch`, whose jagged tensors are values and offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import jagged

from ..._core.elements import dtype_named
from ..._core.emit import wrap_result
from ..._core.tensor import trace_result
from ..._core.traced import TracedArray
from ..._core.traced_numbers import TracedSize
from ..._dialects import ir, jagged_ops, tensor_ops
from ..._ops.dense_parts import count_up
from .._migration import migrate
from .._recipe import decode, read
from .._symbols import evaluate
from .function import UnsupportedError, read_shape, read_size
from .rules import Call, rule
from .views import View


def _pack(call: Call, values: View, offsets: Sequence[View]) -> Any:
    layout = jagged_ops.from_offsets(call.function, [own.dense() for own in offsets])
    value = jagged_ops.pack(call.function, values.dense(), layout)
    return trace_result(call.function, value, values.array.dtype, None, False)


@rule("fbgemm::jagged_to_padded_dense", "fbgemm::jagged_to_padded_dense_forward")
@rule("_jagged_to_padded_dense_forward")
def _to_padded(
    call: Call, values: View, offsets: Sequence[View], max_lengths: Any, padding_value: float = 0
) -> View:
    shape = [-1, *map(call.compute, max_lengths)] + [-1] * (len(values.axes) - 1)
    fill = padding_value if call.first.is_floating_point() else int(padding_value)
    return View.of(
        jagged.to_dense(_pack(call, values, offsets), shape=shape, fill=fill), call.shape
    )


@rule("fbgemm::dense_to_jagged", "fbgemm::dense_to_jagged_forward")
@rule("_padded_dense_to_jagged_forward")
def _from_padded(call: Call, dense: View, offsets: Sequence[View], total_L: Any = None) -> Any:
    function = call.function
    layout = jagged_ops.from_offsets(function, [own.dense() for own in offsets])
    rows = jagged_ops.from_dense(
        function, dense.dense(), layout, function.capacity(call.compute(total_L))
    )
    values = View.of(function.wrap(jagged_ops.values(function, rows), call.dtype), call.shape)
    return values if torch.is_tensor(call.result) else [values, *offsets]


@rule("fbgemm::asynchronous_complete_cumsum")
def _complete_cumsum(call: Call, lengths: View) -> View:
    sums = jagged.cumsum(lengths.dense(), axis=-1)._as(call.dtype)
    return View.of(jagged.pad(sums, [(0, 0)] * (sums.ndim - 1) + [(1, 0)]), call.shape)


def _take_rows(call: Call, values: View, lengths: Any, rows: Any, room: Any = None) -> Any:
    packed = jagged.from_lengths(values.dense(), lengths)
    return jagged.getitem(packed, rows, capacity=call.compute(room))


@rule("fbgemm::jagged_index_select")
def _index_select(
    call: Call, values: View, lengths: View, rows: View, num_dense_output_rows: Any = None
) -> Any:
    taken = _take_rows(call, values, lengths.dense(), rows.dense(), num_dense_output_rows)
    parts = zip((taken.values, taken.lengths), call.result, strict=True)
    return [View.of(array, read_shape(fake)) for array, fake in parts]


@rule("fbgemm::permute_1D_sparse_data", "fbgemm::permute_2D_sparse_data")
def _permute(
    call: Call,
    order: View,
    lengths: View,
    values: View,
    weights: View | None = None,
    permuted_lengths_sum: Any = None,
) -> Any:
    rows, batch = order.dense()._as(np.dtype(np.int64)), (*lengths.shape, read_size(1))[1]
    samples = call.function.compute(batch)
    numbers = View.of(count_up(call.function, samples), [batch]).dense()
    flat = View.of(rows[:, None] * samples + numbers[None], [call.shape[0], batch])
    rows = flat.reshape([call.shape[0] * batch]).dense()
    counts = lengths.reshape([lengths.shape[0] * batch]).dense()
    taken = [
        own and _take_rows(call, own, counts, rows, permuted_lengths_sum)
        for own in (values, weights)
    ]
    new_lengths = View.of(counts[rows], [call.shape[0] * batch]).reshape(call.shape)
    found = zip(taken, call.result[1:], strict=True)
    return [
        new_lengths,
        *(None if x is None else View.of(x.values, read_shape(fake)) for x, fake in found),
    ]


def call_recipe(
    call: Call, text: str, views: list[View], integers: Any, reals: Any, fakes: Any
) -> Any:
    """The function of one of our own ops is called as it is."""
    function, recipe = call.function, read(migrate(text, integers))
    if recipe.pullbacks or recipe.is_window:
        raise UnsupportedError("a gradient or a window is not supported; call it within jt.jit")
    groups = recipe.group(views)
    tensors = [_pack(call, own[0], own[1:]) if own[1:] else own[0].dense() for own in groups]

    def find(kind: str, number: int) -> object:
        return {"tensor": tensors, "integer": integers, "real": reals}[kind][number]

    operands = []
    for code, _, element, shape in recipe.arguments:
        size = evaluate(code, integers or (), [own[0] for own in recipe.group(fakes)])
        if not element:
            operands.append(tensors[code[1]]._value)
        elif element == ir.INDEX.element and size is not None:
            operands.append(function.size(call.compute(size), "a size"))
        else:
            given = decode(code, find)([])
            if not isinstance(given, TracedArray):
                given = function.add_constant(np.asarray(given).view(dtype_named(element)))
            operands.append(tensor_ops.extract(function, given) if shape is None else given._value)
    values = recipe.pick_outputs(function.builder.add_call(recipe.source, operands))
    results: list[View | None] = []
    for value, fake in zip(values, call.result, strict=False):
        if isinstance(result := wrap_result(function, value, []), TracedSize):
            # The op gives a size as that of an empty tensor.
            function.learn_size(read_size(fake.shape[0]), result)
        results.append(
            None if isinstance(result, TracedSize) else View.of(result, read_shape(fake))
        )
    return results or [None]
