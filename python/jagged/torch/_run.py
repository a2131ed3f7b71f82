"""Runs a recipe, or its gradient, as one compiled program."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.program import compiled
from .._core.program_cache import MOST_PROGRAMS, Programs
from .._core.tensor import JaggedTensor, TracedJagged
from .._core.tracing import CALLS, Trace, TracedTensor
from .._ops.indexing import getitem_grad
from .._ops.vjp import VALUES, make_pullback
from ._conventions import TorchConventions
from ._forms import leaves_of
from ._recipe import Recipe, Variable, read
from ._tensor import join


def _replay(recipe: Recipe, *arguments: Any) -> list[Any]:
    return recipe.follow(
        arguments, lambda step, args, kwargs: leaves_of(CALLS[step.call](*args, **kwargs))
    )


def _compile(recipe: Recipe, function: Callable[..., Any]) -> Callable[..., Any]:
    def trace_as_recorded(trace: Trace, *arguments: Any) -> Any:
        if recipe.conventions is not None:
            trace.conventions = TorchConventions(*recipe.conventions)
        # That was done when the recipe was written.
        trace.refuses_ambiguity = False
        return function(*arguments)

    return functools.partial(compiled(trace_as_recorded, Programs()), ())


def _to_argument(variable: Variable, values: Any, *offsets: Any) -> Any:
    values = values.detach() if values.requires_grad else values
    return join(values, offsets, "x".join(variable.levels)) if offsets else values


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
        self._program = _compile(recipe, self._trace)
        self._sizes = [
            places[0] - self._inputs
            for number, places in recipe.results
            if recipe.variables[number].kind == "integer"
        ]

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
            return list(outputs)
        for place in self._sizes:
            outputs[place] = size_tensor(max(outputs[place], 0), max(-outputs[place], 0))
        return list(outputs)


class Backward:
    """The gradients of the `wanted` tensors. What it needs of the forward pass is run again."""

    def __init__(self, text: str, wanted: tuple[int, ...]) -> None:
        self._recipe = recipe = read(text)
        nothing = itertools.repeat(None)
        firsts = recipe.bind(itertools.count(), nothing, nothing, lambda _, place, *__: place)
        self._numbers = [firsts.index(place) for place in wanted]
        if any("complex" in recipe.variables[recipe.arguments[n]].dtype for n in self._numbers):
            raise TypeError("jagged does not differentiate through complex numbers")
        # Then what lies outside a window has a gradient too.
        self._reads_values = any(CALLS[step.call] is VALUES for step in recipe.steps)
        self._pullback = make_pullback(self._replay_with, 0, is_for_autograd=True)
        self._program = _compile(recipe, self._trace)

    def _replay_with(self, wanted: list[Any], *arguments: Any) -> list[Any]:
        own = list(arguments)
        for number, x in zip(self._numbers, wanted, strict=True):
            own[number] = x if type(x) is type(own[number]) else own[number].with_values(x)
        return _replay(self._recipe, *own)

    def _trace(self, upstream: list[Any], *arguments: Any) -> list[Any]:
        library, wanted = _library_of(arguments), [arguments[n] for n in self._numbers]
        if self._reads_values:
            wanted = [x.values if isinstance(x, TracedJagged) else x for x in wanted]
        return [
            _as_output(
                gradient.compact() if isinstance(gradient, TracedJagged) else gradient, library
            )
            for gradient in self._pullback(upstream, wanted, *arguments)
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
    if not isinstance(gradient, JaggedTensor):
        return gradient
    is_whole = len(gradient._storage[0]) == len(x._storage[0])
    return (gradient if is_whole else getitem_grad(gradient, x, ())).values


forward = functools.lru_cache(MOST_PROGRAMS)(Forward)
backward = functools.lru_cache(MOST_PROGRAMS)(Backward)
