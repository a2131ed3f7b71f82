"""Traces a function on types alone, and writes down its recipe and the form of its result."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._subclasses.fake_tensor import is_fake

from .._core.arrays import to_host
from .._core.elements import INT64, to_dtype
from .._core.ir_text import axes_of, tensor_type
from .._core.lookup import Lookup, has_array
from .._core.replay import BuilderMemory
from .._core.tensor import JaggedTensor, TracedJagged, trace_result
from .._core.tracing import WEIGHTED, Trace, Traced, TracedNumber, TracedTensor, active_trace
from .._ops.keyed import KeyedJaggedTensor
from .._ops.layouts import depth_of
from . import _plain
from ._arrays import torch_dtype
from ._conventions import TorchConventions
from ._forms import Form, Leaves, assemble, leaves_of
from ._recipe import Recipe, Result, Step, Variable, encode
from ._sharing import Origin, find_origins
from ._tables import TensorTable


class Plan(NamedTuple):
    recipe: str
    # Its leaves name places, as in the recipe.
    result: Form
    # The tensors and tables that the function closes over, which follow those of its arguments.
    captured: tuple[Any, ...]
    # Whether it holds for later calls, which it does not if an array was captured.
    is_reusable: bool


class _TraceOfTypes(Trace):
    def array(self, array: Any) -> Any:
        if isinstance(array, torch.Tensor) and is_fake(array):
            # `torch.export` puts these in place of a module's own, and they have no memory.
            array = np.empty([1] * array.ndim, to_dtype(array.dtype))
        return super().array(array)


class _Recorder:
    def __init__(self, conventions: tuple[Any, ...], memory: BuilderMemory | None) -> None:
        self.trace = _TraceOfTypes([], memory)
        self.trace.conventions = TorchConventions(*conventions)
        self._conventions = conventions
        self._variables: list[Variable] = []
        self._arguments: list[int] = []
        self._steps: list[Step] = []
        # Traced values compare elementwise, so they go by identity, and are kept alive for that.
        self._seen: dict[int, tuple[Any, Any]] = {}
        self._origins: dict[int, Origin] = {}
        self._tensor_count = 0
        self.captured: list[Any] = []

    def _declare(self, value: Any) -> int:
        if isinstance(value, TracedTensor):
            axes = axes_of(self.trace.builder.type_of(self.trace.value_of(value)))
            dtype = str(torch_dtype(value.dtype)).removeprefix("torch.")
            variable = Variable("tensor", axes, dtype)
            if isinstance(value, TracedJagged):
                variable = Variable("jagged", axes, dtype, value._facts()[1].name)
        else:
            is_real = isinstance(value, TracedNumber) and isinstance(value.feed([]), float)
            variable = Variable("real" if is_real else "integer")
            if isinstance(value, TracedNumber):
                # Only its type counts here, and it may yet be a divisor.
                value.feed = lambda _: 1.0 if is_real else 1
        self._seen[id(value)] = value, {"v": len(self._variables)}
        self._variables.append(variable)
        return len(self._variables) - 1

    def add_argument(self, form: Form) -> Any:
        kind, *details = form
        if kind == "table":
            array = self.add_argument(("tensor", INT64, 1)) if has_array(details[0]) else None
            return TensorTable(details[0], array)
        if kind in ("integer", "real"):
            value = TracedNumber(lambda _: 1 if kind == "integer" else 1.0)
        else:
            value = self._add_tensor(*details)
        self._arguments.append(self._declare(value))
        return value

    def _add_tensor(
        self,
        dtype: Any,
        ndim: int,
        is_empty: bool = False,
        levels: str = "",
        offsets: Any = None,
        is_weighted: bool = False,
    ) -> Any:
        dtype, depth = to_dtype(dtype), levels.count("[")
        kind = tensor_type(["?", levels, *"?" * (ndim - 1)] if depth else "?" * ndim, dtype)
        if depth:
            kind = f"!jagged.{kind[:-1]}{', i32' * (offsets.itemsize == 4)}>"
        tensor = trace_result(self.trace, self.trace.add_argument(kind, []), dtype, None, True)
        tensor._source = (lambda _: np.empty(0)) if is_empty else None
        tensor._marks = WEIGHTED * is_weighted
        first = self._tensor_count
        self._tensor_count += 1 + depth
        self._origins[id(tensor)] = list(range(first, self._tensor_count))
        return tensor

    def _capture(self, value: Any) -> Any:
        if isinstance(value, Lookup):
            self.captured += [value] if has_array(value._kind) else []
            return self.add_argument(("table", value._kind))
        own = _plain.from_plain(value)
        if not hasattr(own, "requires_grad"):
            raise TypeError(f"jagged.torch cannot record a {type(value).__name__}")
        leaves = Leaves()
        form = leaves.take(own)
        self.captured += leaves.tensors
        return self.add_argument(form)

    def _refer(self, value: Any) -> Any:
        if id(value) not in self._seen:
            if isinstance(value, Traced):
                raise TypeError("this traced value belongs to another call of a jitted function")
            self._seen[id(value)] = value, encode(self._capture(value), self._refer)
        return self._seen[id(value)][1]

    def observe(self, call: str, args: Any, kwargs: Any, result: Any) -> None:
        if self.trace.tape is not None:
            raise TypeError("jagged.torch.jit cannot take jagged.vjp; autograd gives the gradient")
        if isinstance(kwargs.get("fill"), np.ndarray):
            # As numbers it is converted to the dtype of the data.
            kwargs = {**kwargs, "fill": to_host(kwargs["fill"]).tolist()}
        encoded = encode([*args], self._refer), encode(kwargs, self._refer)
        results = [
            self._declare(leaf) if isinstance(leaf, Traced) and id(leaf) not in self._seen else None
            for leaf in leaves_of(result)
        ]
        self._steps.append(Step(call, *encoded, results))
        for tensor, origin in find_origins(call, args, kwargs, result, self._origin_of):
            self._origins.setdefault(id(tensor), origin)

    def _origin_of(self, value: Any) -> Origin:
        return self._origins.get(id(value), [None] * (1 + depth_of(value)))

    def finish(self, result: Any, is_window: bool) -> Plan:
        # A tensor that is returned as it is has been captured too.
        self.trace.has_captures |= any(hasattr(x, "requires_grad") for x in leaves_of(result))
        leaves = [
            self._refer(leaf)["v"]
            for leaf in leaves_of(result)
            if isinstance(leaf, Traced | JaggedTensor) or hasattr(leaf, "__dlpack__")
        ]
        traced = {
            code["v"]: value for value, code in self._seen.values() if isinstance(value, Traced)
        }
        places = iter(range(self._tensor_count, 2**63))
        results, forms = [], dict[int, Form]()
        for number in dict.fromkeys(leaves):
            variable = self._variables[number]
            if variable.kind in ("integer", "real") and number in self._arguments:
                earlier = self._arguments[: self._arguments.index(number)]
                position = sum(self._variables[n].kind == variable.kind for n in earlier)
                forms[number] = variable.kind, position
                continue
            if variable.kind == "real":
                raise TypeError("a function under jagged.torch.jit cannot compute a Python float")
            origin = self._origin_of(traced[number])
            own = [next(places) if place is None else place for place in origin]
            results.append(Result(number, own))
            kind = "size" if variable.kind == "integer" else variable.kind
            is_weighted = getattr(traced[number], "_marks", 0) & WEIGHTED > 0
            forms[number] = kind, tuple(own), "x".join(variable.levels), is_weighted
        recipe = Recipe(
            self._variables, self._arguments, self._steps, results, is_window, self._conventions
        )
        form = self._form_of(result, forms)
        return Plan(recipe.write(), form, tuple(self.captured), not self.trace.has_captures)

    def _form_of(self, value: Any, forms: dict[int, Form]) -> Form:
        def each(items: Any) -> tuple[Form, ...]:
            return tuple(self._form_of(item, forms) for item in items)

        if id(value) in self._seen and "v" in (code := self._seen[id(value)][1]):
            return forms[code["v"]]
        if isinstance(value, KeyedJaggedTensor):
            return "keyed", value._keys, each(value._parts)
        if isinstance(value, tuple | list):
            return "sequence", type(value), each(value)
        if isinstance(value, dict):
            return "dict", tuple(value), each(value.values())
        return "literal", value


def record(
    function: Callable[..., Any], call: Form, is_window: bool, memory: BuilderMemory | None
) -> Plan:
    """`call` is the form of the arguments, and then the arguments of `TorchConventions`."""
    arguments, recorder = call[0], _Recorder(call[1:], memory)
    args, kwargs = assemble(arguments, recorder.add_argument)
    recorder.trace.observer = recorder.observe
    token = active_trace.set(recorder.trace)
    try:
        return recorder.finish(function(*args, **kwargs), is_window)
    finally:
        active_trace.reset(token)
