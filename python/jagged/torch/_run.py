"""Runs a recipe, or its gradient, as one compiled program."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from .._indexing import getitem_grad
from .._jit import Jitted
from .._tensor import JaggedTensor, TracedJagged
from .._tracing import CALLS, TracedTensor
from .._vjp import make_pullback
from . import _plain
from ._forms import leaves_of
from ._recipe import Recipe, Variable, read


def _replay(recipe: Recipe, *arguments: Any) -> list[Any]:
    return recipe.follow(
        arguments, lambda step, args, kwargs: leaves_of(CALLS[step.call](*args, **kwargs))
    )


def _to_argument(variable: Variable, values: Any, *offsets: Any) -> Any:
    values = values.detach() if values.requires_grad else values
    return _plain.join(values, offsets, "x".join(variable.levels)) if offsets else values


def _as_output(tensor: Any, library: Any, may_share: bool = False) -> Any:
    """The same value as a result of PyTorch's, in memory of its own."""
    kind = type(tensor)
    return kind(tensor._trace, tensor._value, tensor.dtype, tensor.ndim, library, may_share)


def _library_of(arguments: Sequence[Any]) -> Any:
    libraries = [x._library for x in arguments if isinstance(x, TracedTensor)]
    return max(libraries, key=lambda library: hasattr(library, "place"))


def size_tensor(*sizes: Any) -> Any:
    """Numbers as the shape of an empty tensor, where they stay symbolic and never go to a GPU."""
    return torch.empty((*sizes, 0), dtype=torch.uint8, device="cpu")


def _clear_outside(values: Any, offsets: Sequence[Any]) -> None:
    """Zeroes the unspecified values: a NaN there would spoil the gradient of a dense layer."""
    if values.is_cpu:
        start, end = 0, -1
        for level in offsets:
            start, end = level[start].item(), level[end].item()
        if start or end < len(values):
            values[:start] = values[end:] = 0
    elif values.is_floating_point():
        ends = torch.stack([offsets[0][0], offsets[0][-1]])
        for level in offsets[1:]:
            ends = level[ends]
        places = torch.arange(len(values), device=values.device)
        is_outside = (places < ends[0]) | (places >= ends[1])
        values.masked_fill_(is_outside.view(-1, *[1] * (values.ndim - 1)), 0)


def _locate(view: Any, whole: Any) -> Any:
    """The first entry and the number of entries of `whole` that `view` covers."""
    count = len(view) if view.ndim == whole.ndim else 1
    step = whole.stride(0) * whole.element_size()
    start = (view.data_ptr() - whole.data_ptr()) // step if step and view.numel() else 0
    if not 0 <= start <= len(whole) - count:
        raise RuntimeError("expected a view of the values, but the program has copied them")
    return size_tensor(start, count)


class Forward:
    def __init__(self, text: str) -> None:
        self.recipe = recipe = read(text)
        arguments = [recipe.variables[number] for number in recipe.arguments]
        self._inputs = sum(1 + len(own.levels) for own in arguments if own.dtype)
        self._program = Jitted(self._trace, ())
        self._sizes = [
            places[0] - self._inputs
            for number, places in recipe.results
            if recipe.variables[number].kind == "integer"
        ]
        self._rows = [p for _, p in recipe.results if p[1:] and p[0] >= self._inputs]

    def _trace(self, *arguments: Any) -> tuple[list[Any], list[Any]]:
        library, outputs, checked = _library_of(arguments), [], []
        results = _replay(self.recipe, *arguments)
        for result, (_, places) in zip(results, self.recipe.results, strict=True):
            if not isinstance(result, TracedTensor):
                outputs.append(result)
                continue
            is_jagged = isinstance(result, TracedJagged)
            parts = [result.values, *result.nested_offsets] if is_jagged else [result]  # type: ignore[attr-defined]
            outputs += [
                _as_output(part, library, self.recipe.is_window and place == places[0])
                for part, place in zip(parts, places, strict=True)
                if place >= self._inputs
            ]
            if is_jagged and places[0] < self._inputs:
                # An op that is not used goes, and so would its checks.
                checked.append(result)
        return outputs, checked

    def __call__(self, tensors: list[Any], integers: Any, reals: Any) -> list[Any]:
        outputs: list[Any]
        if self.recipe.is_window:
            # The program must view the very memory in which its window is then looked for.
            tensors = [tensors[0].resolve_conj().resolve_neg(), *tensors[1:]]
        outputs, _ = self._program(*self.recipe.bind(tensors, integers, reals, _to_argument))
        if self.recipe.is_window:
            outputs[0] = _locate(outputs[0], tensors[0])
            return outputs
        for place in self._sizes:
            outputs[place] = size_tensor(max(outputs[place], 0), max(-outputs[place], 0))
        for places in self._rows:
            values, *offsets = ([*tensors, *outputs][place] for place in places)
            _clear_outside(values, offsets)
        return outputs


class Backward:
    """The gradients of the `wanted` tensors. What it needs of the forward pass is run again."""

    def __init__(self, text: str, wanted: tuple[int, ...]) -> None:
        self._recipe = recipe = read(text)
        nothing = itertools.repeat(None)
        firsts = recipe.bind(itertools.count(), nothing, nothing, lambda _, place, *__: place)
        self._numbers = [firsts.index(place) for place in wanted]
        if any("complex" in recipe.variables[recipe.arguments[n]].dtype for n in self._numbers):
            raise TypeError("jagged does not differentiate through complex numbers")
        # Autograd has checked them.
        self._pullback = make_pullback(
            functools.partial(_replay, recipe), self._numbers, checks_shapes=False
        )
        self._program = Jitted(self._trace, ())

    def _trace(self, upstream: list[Any], *arguments: Any) -> list[Any]:
        library = _library_of(arguments)
        return [
            _as_output(
                gradient.compact() if isinstance(gradient, TracedJagged) else gradient, library
            )
            for gradient in self._pullback(upstream, *arguments)
        ]

    def __call__(
        self, tensors: list[Any], integers: Any, reals: Any, outputs: list[Any]
    ) -> list[Any]:
        """`outputs` are those of the forward pass, with the upstream in place of each of floats."""
        recipe, places = self._recipe, [*tensors, *outputs]
        upstream = [
            _to_argument(
                recipe.variables[number], places[own[0]].contiguous(), *[places[p] for p in own[1:]]
            )
            if own[0] >= len(tensors) and places[own[0]] is not None
            else None
            for number, own in recipe.results
        ]
        arguments = recipe.bind(tensors, integers, reals, _to_argument)
        gradients = self._program(upstream, *arguments)
        return [_spread(g, arguments[n]) for g, n in zip(gradients, self._numbers, strict=True)]


def _spread(gradient: Any, x: Any) -> Any:
    """A compact gradient in the places of `x.values`. Only a window takes another pass."""
    if not isinstance(x, JaggedTensor):
        return gradient
    is_whole = len(gradient._storage[0]) == len(x._storage[0])
    return (gradient if is_whole else getitem_grad(gradient, x, ())).values


forward = functools.cache(Forward)
backward = functools.cache(Backward)
