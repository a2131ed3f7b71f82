"""Runs the nodes of a graph on fake tensors, and emits each ATen op that they come to."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import is_fake
from torch.nested._internal.nested_tensor import NestedTensor
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils.weak import WeakIdKeyDictionary

from ..._core.elements import DType, to_dtype
from ..._core.traced_numbers import TracedSize
from ..._core.tracing import active_trace
from ..._dialects import ir
from .._conventions import widen
from .decompositions import decompose, has_own, is_composite, keeps_gradient
from .elementwise import ARITHMETIC, CHOICES, CLAMPS, PREDICATES
from .function import Function, Size, UnsupportedError, read_shape, read_size
from .jagged_rules import call_recipe
from .rules import RULES, Call
from .views import View, combine

_ELEMENTWISE = {f"aten::{name}": f for name, f in (ARITHMETIC | PREDICATES | CHOICES).items()}


def value_of(node: fx.Node) -> Any:
    """Its fake result, by TorchDynamo or by `torch.export`."""
    return node.meta.get("example_value", node.meta.get("val"))


def is_grad_enabled(node: fx.Node) -> bool:
    """Where the model runs it."""
    return bool(node.meta.get("is_grad_enabled", torch.is_grad_enabled()))


def list_tensors(value: object) -> list[Tensor]:
    return [leaf for leaf in _pytree.tree_leaves(value) if isinstance(leaf, Tensor)]


def find_source_line(node: fx.Node) -> tuple[str, int]:
    """The innermost that is not PyTorch's own."""
    frames = re.findall(r'File "(.+)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not re.search("/(torch|jagged)/", frame[0])]
    file, line = (own or frames or [(node.name, 0)])[-1]
    return file, int(line)


def _fits(number: int, dtype: DType) -> bool:
    return dtype.kind not in "iu" or np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def _is_wide_number(x: object) -> bool:
    """PyTorch does not round it to the narrow float beside it."""
    return isinstance(x, torch.SymFloat) or (
        isinstance(x, Tensor) and not x.ndim and x.itemsize > 2
    )


def list_parts(value: object) -> list[Any]:
    """The leaves, with the values and the offsets of a nested tensor in its place."""
    return [
        part
        for leaf in _pytree.tree_leaves(value)
        for part in ((leaf._values, leaf._offsets) if isinstance(leaf, NestedTensor) else (leaf,))
    ]


def storage_of(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata) if tensor.layout == torch.strided else id(tensor)


def list_written(op: Any, args: Any, kwargs: Any) -> list[Tensor]:
    """The schemas of the norms leave out that they update running statistics."""
    schema = op._schema.arguments
    given = dict(zip((own.name for own in schema), args, strict=False)) | kwargs
    names = [own.name for own in schema if own.is_write]
    if all(given.get(flag, True) for flag in ("training", "use_input_stats")):
        names += [] if "no_training" in op.name() else ["running_mean", "running_var"]
    return list_tensors([given.get(name) for name in names])


def call_on_fakes(node: fx.Node) -> Any:
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
    with torch.set_grad_enabled(is_grad_enabled(node)):
        if node.op == "call_method":
            return getattr(args[0], node.target)(*args[1:], **kwargs)
        return node.target(*args, **kwargs)


class Importer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.function = Function()
        self._views: Any = WeakIdKeyDictionary()
        # The floats that `item()` has given, by their symbols.
        self._reals: dict[Size, View] = {}
        # The memory that the running node must leave as it is.
        self._given: set[int] = set()
        self._has_nested = False
        # The names of the ops that have been emitted.
        self.ops: set[str] = set()
        # An op whose parts give its values, but perhaps not its gradient.
        self.inexact: Any = None

    @contextmanager
    def _emitting(self) -> Iterator[None]:
        token = active_trace.set(self.function)
        try:
            yield
        finally:
            active_trace.reset(token)

    def add_argument(self, fake: Tensor) -> None:
        if type(fake) is not torch._subclasses.FakeTensor or fake.layout != torch.strided:
            raise UnsupportedError(f"it takes a {type(fake).__name__} of the layout {fake.layout}")
        with self._emitting():
            array = self.function.add_tensor(read_shape(fake), to_dtype(fake.dtype))
            self._views[fake] = View.of(array, read_shape(fake))

    def add_nested(self, fake: Any) -> None:
        """Its own ops turn into those on its parts."""
        if fake._lengths is not None or fake._ragged_idx != 1:
            raise UnsupportedError("it takes a nested tensor that is transposed, or has gaps")
        self._has_nested = True
        self.add_argument(fake._values)
        self.add_argument(fake._offsets)
        if fake._maybe_max_seqlen is not None:
            # It may be more than the longest row, and PyTorch then pads to it.
            bound = self.function.builder.insert_argument(ir.INDEX, False, False)
            size = read_size(fake._maybe_max_seqlen)
            self.function.learn_size(size, TracedSize(self.function, bound))

    def add_constant(self, fake: Tensor, tensor: Tensor) -> None:
        with self._emitting(), _disable_current_modes():
            array = self.function.add_constant(tensor.detach().cpu())
            self._views[fake] = View.of(array, read_shape(tensor))

    def write(self, results: Sequence[Tensor], with_locations: bool) -> str:
        with self._emitting():
            values = [self._view_of(own).dense()._value for own in results]
        return self.function.builder.source(values, with_locations)

    def _view_of(self, tensor: Tensor) -> View:
        if tensor not in self._views:
            constant = tensor.constant if is_fake(tensor) else tensor
            if constant is None:
                raise UnsupportedError("it uses a result or a view that is not kept")
            self.add_constant(tensor, constant)
        return self._views[tensor]  # type: ignore[no-any-return]

    def run(self, node: fx.Node, mode: Any) -> Any:
        """`mode` is that of the fakes. It gives new ones, but knows them by the node's own."""
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
        self._given = set(map(storage_of, list_tensors((args, kwargs))))
        # Autocast would reuse a weight that it has cast for another function.
        torch.clear_autocast_cache()
        name = (
            getattr(node.target, "_qualified_op_name", "")
            or str(node.target).replace(".", "::", 1).partition(".")[0]
        )
        with mode:
            if name in RULES and not name.startswith("aten::"):
                # PyTorch would take such an op apart, since its gradient is written in C++.
                result = self._apply(name, value_of(node), args, kwargs)
            else:
                with self:
                    result = call_on_fakes(node)
        torch.clear_autocast_cache()
        self._rename(result, value_of(node))
        return result

    def _rename(self, found: object, wanted: object) -> None:
        for own, fake in zip(list_parts(found), list_parts(wanted), strict=False):
            if isinstance(own, Tensor) and (view := self._views.get(own)) is not None:
                if own.dtype != fake.dtype:
                    raise UnsupportedError("its parts give another dtype")
                # A size that depends on the data has a new symbol each time.
                with self._emitting():
                    shape = read_shape(fake)
                    self._views[fake] = (
                        view if view.shape == shape else View.of(view.dense(), shape)
                    )

    def __torch_dispatch__(self, op: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._has_nested and NestedTensor in kinds:
            return NotImplemented
        name, kwargs = op._schema.name, kwargs or {}
        if not self._given.isdisjoint(map(storage_of, list_written(op, args, kwargs))):
            raise UnsupportedError(f"{op} changes a tensor in place")
        if op._schema.is_mutable:
            return self._mutate(op, args, kwargs)
        if (
            torch.Tag.nondeterministic_seeded in op.tags
            and not has_own(op)
            and not is_composite(op)
        ):
            raise UnsupportedError(f"{op} draws random numbers")
        # Some ops, such as `baddbmm`, need it to broadcast dynamic sizes.
        with enable_python_dispatcher():
            result = op(*args, **kwargs)
        if name == "aten::_local_scalar_dense" and isinstance(result, torch.SymFloat):
            self._reals[result.node.expr] = self._view_of(args[0]).reshape([])
        if not list_tensors(result):
            return result
        if (name in RULES or name in _ELEMENTWISE or op.namespace == "jagged") and not has_own(op):
            return self._apply(name, result, args, kwargs)
        self.inexact = self.inexact if keeps_gradient(op) else op
        with self:
            parts = decompose(op, *args, **kwargs)
        if parts is NotImplemented:
            raise UnsupportedError(f"there is no rule for {op}")
        self._rename(parts, result)
        return result

    def _mutate(self, op: Any, args: Any, kwargs: Any) -> Any:
        """A decomposition may change what it has just made."""
        name = op._schema.name.removeprefix("aten::")
        pure = getattr(torch.ops.aten, name[:-1], None) if name.endswith("_") else None
        if pure is None or not torch.is_tensor(args[0]) or torch.Tag.inplace_view in op.tags:
            raise UnsupportedError(f"there is no rule for {op}")
        with self:
            result = pure(*args, **kwargs).to(args[0].dtype)
        for other in [x for x in self._views if storage_of(x) == storage_of(args[0])]:
            del self._views[other]
        self._rename(result, args[0])
        return args[0]

    def _apply(self, name: str, result: Any, args: Any, kwargs: Any) -> Any:
        tensors, is_ours = list_tensors((args, result)), name.startswith("jagged::")
        if not is_ours and any(read_size(0) in read_shape(x) for x in tensors):
            raise UnsupportedError("it has a tensor with no elements")
        if any(x.is_complex() for x in tensors):
            raise UnsupportedError("it has complex numbers")
        self.ops.add(name)
        call = Call(self.function, result)
        views: Any
        with self._emitting(), _disable_current_modes():
            given, named = _pytree.tree_map(self._read, (args, kwargs))
            try:
                if name in _ELEMENTWISE:
                    has_numbers = name in CLAMPS and not list_tensors(args[1:])
                    function = (CLAMPS if has_numbers else _ELEMENTWISE)[name]
                    views = self._map(call, name, args, functools.partial(function, **named), given)
                elif is_ours:
                    views = call_recipe(call, *given, args[1])  # type: ignore[call-arg]
                else:
                    views = RULES[name](call, *given, **named)
            except (TypeError, ValueError, IndexError) as error:
                raise UnsupportedError(f"{name} cannot take these arguments: {error}") from error
        views = [views] if isinstance(views, View) else views
        for fake, view in zip(_pytree.tree_leaves(result), views, strict=False):
            if view is not None:
                self._views[fake] = view
        return result

    def _read(self, argument: object) -> object:
        if isinstance(argument, Tensor):
            return self._view_of(argument)
        if not isinstance(argument, torch.SymFloat):
            return argument
        if (symbol := argument.node.expr).is_number:
            return float(symbol)
        if symbol not in self._reals:
            raise UnsupportedError(f"it takes the computed float {symbol}")
        return self._reals[symbol]

    def _map(
        self, call: Call, name: str, args: Any, function: Callable[..., Any], given: Any
    ) -> View:
        dtype, short = call.dtype, name.removeprefix("aten::")
        if short in PREDICATES:
            operands = [
                1 if isinstance(x, torch.SymInt) else 1.0 if isinstance(x, torch.SymFloat) else x
                for x in args
            ]
            dtype = to_dtype(torch.result_type(operands[0], operands[-1]))
            if any(isinstance(x, int) and not _fits(x, dtype) for x in args):
                raise UnsupportedError("it compares with a number that PyTorch wraps")
        elif short in ARITHMETIC and any(map(_is_wide_number, args)):
            dtype = widen(dtype)
        places = [n for n, x in enumerate(given) if isinstance(x, View)]
        mask = {"where": 0, "masked_fill": 1}.get(short)

        def compute(arrays: list[Any], _: object) -> Any:
            operands = list(map(call.compute, given))
            for place, array in zip(places, arrays, strict=True):
                is_exact = short == "div" and array.dtype.kind in "iu" and dtype.kind in "iu"
                operands[place] = array if place == mask or is_exact else array._as(dtype)
            return function(*operands)._as(call.dtype)

        return combine([given[place].expand(call.shape) for place in places], compute)
