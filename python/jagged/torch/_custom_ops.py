"""The ops under `torch.ops.jagged`. They differ only in name, as a recipe says what each does."""

from typing import Any

import torch

from . import _run
from ._arrays import device_of
from ._recipe import read
from ._sized import UNKNOWN
from ._sizes import infer_sizes

# AOTInductor passes None for an empty list of integers.
_INPUTS = "str recipe, Tensor[] tensors, SymInt[]? integers, float[] reals"
# The alignment that Inductor expects of an op's outputs.
_ALIGNMENT = 16
# A result of these may be an input, and so they stay in compiled code even if nothing uses them.
_KEPT = ("assume", "from_lengths", "from_offsets", "from_row_ids", "fused", "regroup")


def _standard(tensor: Any) -> Any:
    """As the fake rules describe it."""
    is_standard = tensor.is_contiguous() and not tensor.data_ptr() % _ALIGNMENT
    return tensor if is_standard else tensor.clone(memory_format=torch.contiguous_format)


def _not_empty(outputs: list[Any]) -> list[Any]:
    """A constructor may only check its input, but an op with no output cannot be loaded."""
    return outputs or [_run.size_tensor()]


def _forward(recipe: str, tensors: list[Any], integers: Any, reals: list[float]) -> list[Any]:
    outputs = _run.forward(recipe)(tensors, integers, reals)
    return _not_empty([_standard(output) for output in outputs])


def _fake_forward(text: str, tensors: list[Any], integers: Any, reals: Any) -> list[Any]:
    def settle(*sizes: Any) -> list[Any]:
        return [torch.library.get_ctx().new_dynamic_size() if n is UNKNOWN else n for n in sizes]

    def empty(dtype: str, *sizes: Any) -> Any:
        return torch.empty(settle(*sizes), dtype=getattr(torch, dtype), device=device_of(tensors))

    recipe, outputs = read(text), []
    results = infer_sizes(recipe, tensors, integers, reals)
    for (number, places), result in zip(recipe.results, results, strict=True):
        variable = recipe.variables[number]
        if variable.kind == "integer":
            sizes = (
                [UNKNOWN] * 2
                if result is UNKNOWN
                else [torch.sym_max(n, 0) for n in (result, -result)]
            )
            if any(s.call == "_layouts._describe" and number in s.results for s in recipe.steps):
                # A longest row is not negative.
                sizes[1] = 0
            outputs.append(_run.size_tensor(*settle(*sizes)))
            continue
        if recipe.is_window:
            count = result.values[0] if len(result.values) == tensors[0].ndim else 1
            outputs.append(_run.size_tensor(*settle(UNKNOWN, count)))
        elif places[0] >= len(tensors):
            outputs.append(empty(variable.dtype, *result.values))
        for place, rows in zip(places[1:], result.sizes, strict=False):
            if place >= len(tensors):
                # PyTorch finds a new size only in an axis that has just that size.
                count = (
                    torch.library.get_ctx().new_dynamic_size(min=1) if rows is UNKNOWN else rows + 1
                )
                outputs.append(empty(variable.offsets_dtype, count))
    return _not_empty(outputs)


def _backward(
    recipe: str, tensors: list[Any], integers: Any, reals: Any, outputs: Any, wanted: Any
) -> list[Any]:
    gradients = _run.backward(recipe, tuple(wanted))(tensors, integers, reals, outputs)
    return [_standard(gradient) for gradient in gradients]


def _fake_backward(_: str, tensors: list[Any], *others: Any) -> list[Any]:
    return [tensors[place].new_empty(tensors[place].shape) for place in others[-1]]


_pullback = torch.library.custom_op(
    "jagged::pullback",
    _backward,
    mutates_args=(),
    schema=f"({_INPUTS}, Tensor?[] outputs, int[] wanted) -> Tensor[]",
)
_pullback.register_fake(_fake_backward)


def _save(ctx: Any, inputs: Any, output: list[Any]) -> None:
    ctx.recipe, tensors, ctx.integers, ctx.reals = inputs
    offsets = {place for result in read(ctx.recipe).results for place in result.places[1:]}
    kept = [out if place in offsets else None for place, out in enumerate(output, len(tensors))]
    ctx.are_floats = [out.is_floating_point() or out.is_complex() for out in output]
    ctx.wanted = [place for place, tensor in enumerate(tensors) if tensor.requires_grad]
    ctx.save_for_backward(*tensors, *kept)


def _differentiate(ctx: Any, upstream: list[Any]) -> Any:
    saved = ctx.saved_tensors
    tensors, kept = list(saved[: -len(upstream)]), saved[-len(upstream) :]
    outputs = [
        gradient if is_float else own
        for gradient, own, is_float in zip(upstream, kept, ctx.are_floats, strict=True)
    ]
    found = _pullback(ctx.recipe, tensors, ctx.integers, ctx.reals, outputs, ctx.wanted)
    gradients = dict(zip(ctx.wanted, found, strict=True))
    # An empty list could be one of tensors, and so wants a list of gradients.
    numbers: list[Any] = [None if given else [] for given in (ctx.integers, ctx.reals)]
    return None, [gradients.get(place) for place in range(len(tensors))], *numbers


def define(name: str) -> Any:
    op = torch.library.custom_op(
        f"jagged::{name}", _forward, mutates_args=(), schema=f"({_INPUTS}) -> Tensor[]"
    )
    op.register_fake(_fake_forward)
    # After a graph break, TorchDynamo would try to compile `_save` too.
    op.register_autograd(_differentiate, setup_context=torch.compiler.disable(_save))
    overload = getattr(torch.ops.jagged, name).default
    return torch.fx.node.has_side_effect(overload) if name in _KEPT else overload
