"""The jagged tensor whose parts are PyTorch's own tensors, which autograd and compilers follow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree

from .._core import tensor as plain
from .._core.dynamo import breaks_graph
from .._core.tracing import WEIGHTED, TracedTensor
from . import _ops, _plain, _views
from ._functions import translate
from ._movable import Movable


def _operator(ufunc: str, is_reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if operands[-1] is None or isinstance(operands[-1], str):
            return NotImplemented
        return _ops.apply(ufunc, *(operands[::-1] if is_reflected else operands))

    return method


def _both_ways(ufunc: str) -> tuple[Any, Any]:
    return _operator(ufunc), _operator(ufunc, is_reflected=True)


class JaggedTensor(Movable, plain.JaggedTensor[Any]):
    """`jagged.torch.from_offsets` and its siblings make one. The ops of `jagged` take it too, if it
    does not require grad."""

    values: Any = None
    nested_offsets: tuple[Any, ...] = ()
    # The brackets of the type, such as "[?]x[0 to 9]".
    _levels = ""
    # Whether its items came with weights, which a reduction must not ignore.
    _is_weighted = False
    _borrowed: tuple[Any, Any] = None, None

    # What the base class holds is looked up each time, as a tensor may get other memory.
    _storage = property(lambda self: _plain.to_plain(self)._storage)
    _library = property(lambda self: _plain.to_plain(self)._library)
    _key = property(lambda self: _plain.to_plain(self)._key)
    _marks = property(lambda self: WEIGHTED * self._is_weighted)

    def __init__(
        self, values: Any, nested_offsets: Sequence[Any], levels: str, is_weighted: bool = False
    ) -> None:
        self.values = values
        self.nested_offsets = tuple(nested_offsets)
        self._levels = levels
        self._is_weighted = is_weighted

    @property
    def offsets(self) -> Any:
        return self.nested_offsets[0]

    @property
    def lengths(self) -> Any:
        return _ops.lengths(self)

    @property
    def max_length(self) -> Any:
        return _ops.max_length(self)

    @property
    def shape(self) -> tuple[Any, ...]:
        """The size of each axis, or None for a jagged one. Unlike `len`, it stays symbolic."""
        jagged = [None] * len(self.nested_offsets)
        return self.offsets.shape[0] - 1, *jagged, *self.values.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.nested_offsets) + int(self.values.ndim)

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    @property
    def device(self) -> Any:
        return self.values.device

    @property
    def requires_grad(self) -> bool:
        """Whether the values do."""
        return self.values.requires_grad  # type: ignore[no-any-return]

    def with_values(self, values: Any) -> "JaggedTensor":
        """The same rows over other values, which may differ in dtype and inner shape."""
        values = _ops.as_tensor(values, self)
        if values.ndim == 0:
            raise ValueError("the values must have at least 1 axis")
        _ops.require_equal(self.values.shape[0], values.shape[0], "values")
        return JaggedTensor(values, self.nested_offsets, self._levels, self._is_weighted)

    def without_weights(self) -> "JaggedTensor":
        """The same rows, which `reduce` then takes with no weights though TorchRec's had some."""
        return JaggedTensor(self.values, self.nested_offsets, self._levels)

    def compact(self) -> Any:
        return _views.compact(self)

    def assume(
        self,
        *,
        length: int | None = None,
        uniform: bool = False,
        min_length: int | None = None,
        max_length: int | None = None,
        axis: int = 1,
    ) -> Any:
        return _views.assume(
            self,
            length=length,
            uniform=uniform,
            min_length=min_length,
            max_length=max_length,
            axis=axis,
        )

    def astype(self, dtype: Any) -> Any:
        return _ops.astype(self, dtype)

    def _map(self, on_values: Any, on_offsets: Any) -> Any:
        offsets = [on_offsets(level) for level in self.nested_offsets]
        return JaggedTensor(on_values(self.values), offsets, self._levels, self._is_weighted)

    @breaks_graph
    def to_list(self) -> Any:
        return _plain.to_plain(self.detach()).to_list()

    def __getitem__(self, index: Any) -> Any:
        return _ops.getitem(self, index)

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("power")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __neg__, __pos__ = _operator("negative"), _operator("positive")
    __abs__, __invert__ = _operator("absolute"), _operator("invert")
    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            return NotImplemented
        return _ops.apply(ufunc.__name__, *operands)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        """`torch.exp(x)` and the like. Operators with a tensor beside `x` come here too."""
        name, kwargs = translate(function), kwargs or {}
        if name == "on values" and args and isinstance(args[0], JaggedTensor):
            x, *options = args
            if not any(hasattr(option, "ndim") for option in (*options, *kwargs.values())):
                return _views.map_items(x, function, options, kwargs)
        if name in ("", "on values") or kwargs:
            raise TypeError(
                f"PyTorch's {function.__name__} cannot take a jagged or traced tensor"
                f"{' with these arguments' if name else ''}; outside a jitted function, "
                "x.with_values(f(x.values)) applies f to each item, and to_dense(x) is a tensor"
            )
        if name == "~where":
            return _ops.where(args[1], args[0], args[2])
        if name in ("getitem", "where"):
            return (_ops.getitem if name == "getitem" else _ops.where)(*args)
        return _ops.apply(name[1:], *args[::-1]) if name[0] == "~" else _ops.apply(name, *args)

    def __len__(self) -> Any:
        return self.offsets.shape[0] - 1

    def __repr__(self) -> str:
        if type(self.offsets) is not torch.Tensor or self.offsets.is_meta:
            return f"JaggedTensor({self.values!r}, {self.nested_offsets})"
        shown = repr(_plain.to_plain(self.detach()))
        return f"{shown[:-1]}, requires_grad=True)" if self.values.requires_grad else shown

    def __copy__(self) -> Any:
        return self._map(lambda values: values, lambda offsets: offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        return JaggedTensor, (self.values, self.nested_offsets, self._levels, self._is_weighted)


# So that the same code works within a jitted function.
TracedTensor.__torch_function__ = vars(JaggedTensor)["__torch_function__"]  # type: ignore[attr-defined]


def register_parts(kind: type, take_apart: Any, put_together: Any) -> None:
    """Lets `kind` pass into and out of exported programs. `take_apart` gives its parts by name."""

    def flatten(value: Any) -> tuple[list[Any], Any]:
        parts, static = take_apart(value)
        return list(parts.values()), static

    def flatten_with_keys(value: Any) -> tuple[list[Any], Any]:
        parts, static = take_apart(value)
        return [(_pytree.GetAttrKey(name), part) for name, part in parts.items()], static

    _pytree.register_pytree_node(
        kind,
        flatten,
        put_together,
        serialized_type_name=f"jagged.torch.{kind.__name__}",
        flatten_with_keys_fn=flatten_with_keys,
    )
    torch.serialization.add_safe_globals([kind])


def _put_together(parts: Any, levels: str) -> JaggedTensor:
    values, offsets = parts
    return JaggedTensor(values, offsets, levels)


register_parts(
    JaggedTensor,
    lambda x: ({"values": x.values, "nested_offsets": x.nested_offsets}, x._levels),
    _put_together,
)
