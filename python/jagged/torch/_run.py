"""Runs a recipe as one compiled program."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native
from .._core.arrays import from_numpy, to_numpy, to_torch
from .._core.elements import dtype_from_dlpack, dtype_named, kind_of
from .._core.emit import wrap_result
from .._core.program import compiled
from .._core.program_cache import MOST_PROGRAMS, Programs
from .._core.tensor import JaggedTensor, TracedJagged, result_like, trace_tensor
from .._core.traced import TracedArray, TracedTensor
from .._core.traced_numbers import TracedNumber, TracedSize
from .._core.tracing import Trace
from .._dialects import ir
from .._ops.layouts import pack_like
from .._ops.vjp import differentiate
from ._arrays import size_tensor
from ._recipe import Code, Recipe, decode, read

_Result = TracedTensor | TracedSize


def _locate(view: Tensor, whole: Tensor) -> Tensor:
    """The first entry and the number of entries of `whole` that `view` covers."""
    count = len(view) if view.ndim == whole.ndim else 1
    step = whole.stride(0) * whole.element_size()
    start = (view.data_ptr() - whole.data_ptr()) // step if step and view.numel() else 0
    if not 0 <= start <= len(whole) - count:
        raise RuntimeError("expected a view of the values, but the program has copied them")
    return size_tensor(start, count)


def _to_array(tensor: Tensor) -> Any:
    """With no library on the host, which spares a small call most of its checks."""
    if tensor._is_zerotensor():
        # Autograd gives such upstreams, which have no memory.
        tensor = torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    is_plain = tensor.is_cpu and tensor.layout is torch.strided
    if is_plain and not (tensor.data_ptr() % 16 or tensor.is_neg() or tensor.is_conj()):
        return _native.import_tensor(torch.to_dlpack(tensor), dtype_from_dlpack, None)
    return to_numpy(tensor.detach())[0]


def _to_tensor(output: Any) -> Tensor:
    if type(output) is int:
        return size_tensor(max(output, 0), max(-output, 0))
    if not isinstance(output, np.ndarray):
        return output
    # This takes a quarter of DLPack's time. It knows only NumPy's own dtypes, and under a tracing
    # mode, which a kernel never is, it would give a fake tensor.
    if output.flags.carray and output.dtype.isbuiltin == 1 and min(output.strides or [0]) > 0:
        return torch.from_numpy(output)
    return from_numpy(output, to_torch)


def _call(
    recipe: Recipe, trace: Trace, tensors: Sequence[TracedTensor], feed_of: Callable[[Code], Any]
) -> list[_Result]:
    operands = []
    for code, static, element, shape in recipe.arguments:
        if element:
            kind = ir.Type(element, None if shape is None else tuple(shape))
            operands.append(trace.add_argument(kind, [(feed_of(code), dtype_named(element))]))
        else:
            operands.append(trace.specialize(tensors[code[1]], static))
    results = trace.builder.add_call(recipe.source, operands)
    return [wrap_result(trace, value, []) for value in results]


def pull_back(
    recipe: Recipe,
    trace: Trace,
    tensors: Sequence[TracedTensor],
    feed_of: Callable[[Code], Any],
    order: int,
) -> Sequence[_Result]:
    """The results after `order` pullbacks. Each runs again what it needs of the one before."""
    if order == 0:
        return _call(recipe, trace, tensors, feed_of)
    wanted, given = recipe.pullbacks[order - 1]
    count = len(tensors) - len(given)
    own, inputs = list(tensors[:count]), []
    for number in wanted:
        x = own[number]
        # The values vary, so those outside a window have a gradient too.
        values = copy.copy(x.values if isinstance(x, TracedJagged) else x)
        values._value, values._feed = values[()]._value, x._feed
        assert isinstance(values, TracedArray)
        own[number] = pack_like(x, values) if isinstance(x, TracedJagged) else values
        inputs.append(values)
    upstreams = dict(zip(given, tensors[count:], strict=True))
    saved = [n for n in given if order == 1 and n >= recipe.output_count + recipe.residual_count]
    residuals = [trace.value_of(upstreams.pop(number)) for number in saved]
    results = pull_back(recipe, trace, own, feed_of, order - 1)
    outputs = recipe.pick_outputs(results) if order == 1 else results
    pairs = []
    for number, x in upstreams.items():
        output = trace_tensor(trace, outputs[number])
        # An upstream's sizes are part of the code wherever those of its output are.
        static = [axis for axis, size in enumerate(output._type.shape or ()) if size != ir.DYNAMIC]
        pairs.append((output, result_like(x, trace.specialize(x, static))))
    if any(kind_of(x.dtype) == "c" for x in (*inputs, *tensors[count:])):
        raise TypeError("jagged does not differentiate through complex numbers")
    gradients = differentiate(trace, inputs, pairs, checks_upstreams=False)
    trace.builder.use_residuals(residuals)
    return gradients


class Runner:
    def __init__(self, text: str) -> None:
        self._recipe = recipe = read(text)
        groups = zip(recipe.group(range(2**63)), recipe.levels, strict=True)
        # From the last, so that joining one moves none of the others.
        self._jagged_parts = [(slice(x[0], x[-1] + 1), axes) for x, axes in groups if axes][::-1]
        self._program = functools.partial(compiled(self._trace, Programs()), ())

    def _trace(
        self,
        trace: Trace,
        tensors: list[TracedTensor],
        integers: list[TracedNumber],
        reals: list[TracedNumber],
    ) -> list[_Result]:
        def find(kind: str, number: int) -> object:
            if kind in ("integer", "real"):
                return (integers if kind == "integer" else reals)[number].feed
            return results[number] if kind == "result" else tensors[number]._feed

        recipe, feed_of = self._recipe, functools.partial(decode, find=find)
        results = list(pull_back(recipe, trace, tensors, feed_of, len(recipe.pullbacks)))
        numbers = range(len(results))
        outputs = numbers if recipe.pullbacks else recipe.pick_outputs(numbers)
        for check in [] if recipe.pullbacks else map(feed_of, recipe.checks):
            trace.check(check.function, *check.arguments)
        first = max(tensors, key=lambda x: hasattr(x._library, "place"))
        for number, x in enumerate(results):
            if isinstance(x, TracedTensor):
                # An output has memory of its own, since PyTorch is told of no alias.
                may_share = number not in outputs or (recipe.is_window and number == 0)
                results[number] = result_like(first, x._value, x.dtype, may_share)
        self._output_count = len(outputs)
        return [results[n] for n in (*outputs, *(n for n in numbers if n not in outputs))]

    def run(
        self, tensors: list[Tensor], integers: Sequence[int] | None, reals: Sequence[float]
    ) -> list[Tensor]:
        if is_window := self._recipe.is_window:
            # The program must view the very memory in which its window is then looked for.
            first = tensors[0].detach().resolve_conj().resolve_neg()
            is_aligned = not first.data_ptr() % first.element_size()
            tensors = [first if is_aligned else first.clone(), *tensors[1:]]
        arguments = list(map(_to_array, tensors))
        for part, levels in self._jagged_parts:
            own = arguments[part]
            arguments[part] = [JaggedTensor(own, levels, getattr(own[0], "library", None))]
        results = self._program(arguments, integers or (), reals)
        outputs = list(map(_to_tensor, results[: self._output_count]))
        if is_window:
            outputs[0] = _locate(outputs[0], tensors[0])
        return outputs


find_runner = functools.lru_cache(MOST_PROGRAMS)(lambda text: Runner(text).run)
