"""The jagged tensor whose parts are PyTorch's own tensors, which autograd and compilers follow."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree

from .._core import tensor as plain
from .._core.arrays import to_numpy
from .._core.dynamo import breaks_graph
from .._core.traced import WEIGHTED, TracedTensor
from ._arrays import Integer, require_equal
from ._functions import advise, translate
from ._in_place import is_update, update_tensor
from ._movable import Movable, Move

Plain = plain.JaggedTensor[Tensor]


class MethodOps:
    """What the methods of tensors call. `_ops.py`, which is built on the classes, fills it in."""

    apply: Callable[..., Any]
    as_tensor: Callable[..., Any]
    assume: Callable[..., Any]
    astype: Callable[..., Any]
    compact: Callable[..., Any]
    concat: Callable[..., Any]
    expand: Callable[..., Any]
    from_lengths: Callable[..., Any]
    getitem: Callable[..., Any]
    lengths: Callable[..., Tensor]
    map_items: Callable[..., "JaggedTensor"]
    max_length: Callable[..., Integer]
    permute: Callable[..., Any]
    spell: Callable[..., Any]
    where: Callable[..., Any]


def _operator(ufunc: str, is_reflected: bool = False) -> Any:
    def method(*operands: Any) -> object:
        if isinstance(operands[-1], str) and operands[0].dtype == torch.uint8:
            raise TypeError("compare strings before from_plain, or their hash_bytes")
        if operands[-1] is None or isinstance(operands[-1], str):
            return NotImplemented
        return MethodOps.apply(ufunc, *(operands[::-1] if is_reflected else operands))

    return method


def _both_ways(ufunc: str) -> tuple[Any, Any]:
    return _operator(ufunc), _operator(ufunc, is_reflected=True)


class JaggedTensor(Movable, plain.JaggedTensor[Tensor]):
    """`jagged.torch.from_offsets` and its siblings make one. The ops of `jagged` take it too, if it
    does not require grad."""

    values: Tensor = None
    nested_offsets: tuple[Tensor, ...] = ()
    # The brackets of the type, such as "[?]x[0 to 9]".
    _levels = ""
    # Whether its items came with weights, which a reduction must not ignore.
    _is_weighted = False
    _borrowed: tuple[object, Plain | None] = None, None

    # What the base class holds is looked up each time, as a tensor may get other memory.
    _storage = property(lambda self: self._to_plain()._storage)
    _library = property(lambda self: self._to_plain()._library)
    _key = property(lambda self: self._to_plain()._key)
    _marks = property(lambda self: WEIGHTED * self._is_weighted)

    def __init__(
        self,
        values: Tensor,
        nested_offsets: Sequence[Tensor],
        levels: str,
        is_weighted: bool = False,
    ) -> None:
        self.values = values
        self.nested_offsets = tuple(nested_offsets)
        self._levels = levels
        self._is_weighted = is_weighted

    def _to_plain(self) -> Plain:
        values, library = to_numpy(self.values)
        offsets = [to_numpy(level)[0] for level in self.nested_offsets]
        return plain.JaggedTensor([values, *offsets], self._levels, library, self._marks)

    def _borrow(self) -> Plain:
        """The plain form, for one jagged axis. It is kept while the tensors lie as they do."""
        values, (offsets,), (known, borrowed) = self.values, self.nested_offsets, self._borrowed
        places = values.data_ptr(), values.shape, values.stride(), offsets.data_ptr(), offsets.shape
        stamp = places, values.dtype, offsets.dtype, offsets.stride()
        if borrowed is None or known != stamp:
            borrowed = self.detach()._to_plain()
            # What PyTorch conjugates or negates lazily is copied, and a copy would go stale.
            self._borrowed = None if values.is_conj() or values.is_neg() else stamp, borrowed
        return borrowed

    @property
    def offsets(self) -> Tensor:
        return self.nested_offsets[0]

    @property
    def lengths(self) -> Tensor:
        return MethodOps.lengths(self)

    @property
    def max_length(self) -> Integer:
        return MethodOps.max_length(self)

    @property
    def shape(self) -> tuple[Integer | None, ...]:
        """The size of each axis, or None for a jagged one. Unlike `len`, it stays symbolic."""
        jagged = [None] * len(self.nested_offsets)
        return self.offsets.shape[0] - 1, *jagged, *self.values.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.nested_offsets) + int(self.values.ndim)

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    def device(self) -> torch.device:
        return self.values.device

    @property
    def requires_grad(self) -> bool:
        """Whether the values do."""
        return self.values.requires_grad  # type: ignore[no-any-return]

    def with_values(self, values: object) -> "JaggedTensor":
        """The same rows over other values, which may differ in dtype and inner shape."""
        own = MethodOps.as_tensor(values, [self])
        if own.ndim == 0:
            raise ValueError("the values must have at least 1 axis")
        require_equal(self.values.shape[0], own.shape[0], "values")
        return JaggedTensor(own, self.nested_offsets, self._levels, self._is_weighted)

    def without_weights(self) -> "JaggedTensor":
        """The same rows, which `reduce` then takes with no weights though TorchRec's had some."""
        return JaggedTensor(self.values, self.nested_offsets, self._levels)

    def compact(self) -> Any:
        return MethodOps.compact(self)

    @functools.wraps(plain.JaggedTensor.assume)
    def assume(self, **facts: int | None) -> Any:
        return MethodOps.assume(self, **facts)

    def astype(self, dtype: object) -> Any:
        return MethodOps.astype(self, dtype)

    def matmul(self, other: object) -> Any:
        return self._call_method("matmul", (self, other), {})

    def _call_method(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        return MethodOps.spell(name, args, kwargs)

    def __array_function__(self, function: Any, *_: object) -> Any:
        raise TypeError(f"numpy.{function.__name__} takes no tensor of jagged.torch; see to_plain")

    def _map(self, on_values: Move, on_offsets: Move) -> Any:
        offsets = [on_offsets(level) for level in self.nested_offsets]
        return JaggedTensor(on_values(self.values), offsets, self._levels, self._is_weighted)

    @breaks_graph
    def to_list(self) -> list[Any]:
        return self.detach()._to_plain().to_list()

    def __getitem__(self, index: object) -> Any:
        return MethodOps.getitem(self, index)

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

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: object, **options: object
    ) -> Any:
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            return NotImplemented
        return MethodOps.apply(ufunc.__name__, *operands)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Tensor],
        _: object,
        args: Sequence[object] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        """`torch.exp(x)` and the like. Operators with a tensor beside `x` come here too."""
        name, kwargs = translate(function), kwargs or {}
        if name.startswith("="):
            if not (kwargs.get("inplace") and isinstance(args[0], JaggedTensor)):
                return MethodOps.spell(name[1:], args, kwargs)
            name = "on values"
        if name == "on values" and args and isinstance(args[0], JaggedTensor):
            x, *options = args
            if not any(hasattr(option, "ndim") for option in (*options, *kwargs.values())):
                return MethodOps.map_items(x, function, options, kwargs)
        if not name and not kwargs and is_update(function, args):
            return update_tensor(function, *args)
        if name in ("", "on values") or kwargs:
            raise TypeError(
                f"PyTorch's {function.__name__} cannot take a jagged or traced tensor"
                f"{' with these arguments' if name else ''}; {advise(function.__name__)}"
            )
        if name == "~where":
            return MethodOps.where(args[1], args[0], args[2])
        if name in ("getitem", "where"):
            return (MethodOps.getitem if name == "getitem" else MethodOps.where)(*args)
        if name[0] == "~":
            name, args = name[1:], args[::-1]
        return MethodOps.apply(name, *args)

    def __len__(self) -> Integer:
        return self.offsets.shape[0] - 1

    def __repr__(self) -> str:
        if type(self.offsets) is not torch.Tensor or self.offsets.is_meta:
            return f"JaggedTensor({self.values!r}, {self.nested_offsets})"
        shown = repr(self.detach()._to_plain())
        return f"{shown[:-1]}, requires_grad=True)" if self.values.requires_grad else shown

    def __copy__(self) -> Any:
        return self._map(lambda values: values, lambda offsets: offsets)

    def __reduce__(self) -> tuple[object, ...]:
        return JaggedTensor, (self.values, self.nested_offsets, self._levels, self._is_weighted)


# So that the same code works within a jitted function.
TracedTensor.__torch_function__ = vars(JaggedTensor)["__torch_function__"]  # type: ignore[attr-defined]


Node = TypeVar("Node")


class _WeightedLevels(str):
    """Equal to the plain ones, so that an exported program takes either kind of tensor."""


def _dump_static(static: str) -> str:
    return json.dumps({"weighted": static} if type(static) is _WeightedLevels else static)


def _load_static(text: str) -> str:
    static = json.loads(text)
    return static if isinstance(static, str) else _WeightedLevels(static["weighted"])


def register_parts(
    kind: type[Node],
    take_apart: Callable[[Node], tuple[dict[str, object], str]],
    put_together: Callable[[Sequence[Any], str], Node],
) -> None:
    """Lets `kind` pass into and out of exported programs. `take_apart` gives its parts by name."""

    def flatten(value: Node) -> tuple[list[object], str]:
        parts, static = take_apart(value)
        return list(parts.values()), static

    def flatten_with_keys(value: Node) -> tuple[list[object], str]:
        parts, static = take_apart(value)
        return [(_pytree.GetAttrKey(name), part) for name, part in parts.items()], static

    _pytree.register_pytree_node(
        kind,
        flatten,
        put_together,
        serialized_type_name=f"jagged.torch.{kind.__name__}",
        to_dumpable_context=_dump_static,
        from_dumpable_context=_load_static,
        flatten_with_keys_fn=flatten_with_keys,
    )
    torch.serialization.add_safe_globals([kind])


def _take_apart(x: JaggedTensor) -> tuple[dict[str, object], str]:
    levels = _WeightedLevels(x._levels) if x._is_weighted else x._levels
    return {"values": x.values, "nested_offsets": x.nested_offsets}, levels


register_parts(
    JaggedTensor,
    _take_apart,
    lambda parts, levels: JaggedTensor(
        parts[0], parts[1], str(levels), type(levels) is _WeightedLevels
    ),
)
