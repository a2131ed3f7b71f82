"""Optimizers whose steps change only the rows of a table that were used, in place."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .._core.arrays import is_shared, package_of, to_numpy
from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import Array, dense_type, to_index
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_tensor
from .._core.traced import TracedArray
from .._core.traced_numbers import TracedNumber
from .._core.tracing import Trace, active_trace
from .._core.types import Dense
from .._dialects import ir, jagged_ops


def emit_step(
    trace: Trace,
    rule: tuple[Any, bool],
    tables: Sequence[TracedArray],
    settings: Sequence[object],
    upstream: object,
    given: object,
) -> list[Any]:
    """`tables` must be arguments of the program, which then takes them again as donated ones."""

    def donate(table: TracedArray) -> ir.Value:
        assert table._feed is not None
        inner = trace.ask(lambda array: array.shape[1:], TracedNumber(table._feed))
        kind = dense_type([ir.DYNAMIC, *inner], table.dtype)
        return trace.add_argument(kind, [(table._feed, table.dtype)], is_donated=True)

    terms, ids = trace_tensor(trace, upstream), trace_tensor(trace, given)._require_integers("ids")
    results = jagged_ops.sparse_step(
        trace,
        trace.specialize(terms, ["inner"] if ids.ndim == 1 else []),
        ids,
        list(map(donate, tables)),
        [trace.number(number, np.dtype(float)) for number in settings],
        kind=rule[0],
        decoupled=rule[1],
    )
    return [result_like(x, own, may_share=True) for x, own in zip(tables, results, strict=True)]


_step = compiled(emit_step)


def _take_writable(given: Any, what: str) -> Array:
    array, library = to_numpy(given)
    if package_of(library) in ("jax", "tensorflow"):
        raise TypeError(f"{what} change in place, which those of {package_of(library)} must not")
    # That is a copy of what is unaligned, or of what PyTorch has negated lazily.
    is_copy = array is not given and getattr(array.flags, "owndata", False)
    is_own = is_shared(given) and not is_copy and not getattr(given, "is_neg", bool)()
    if not (is_own and array.flags.c_contiguous and array.flags.writeable):
        raise ValueError(f"{what} change in place, so they must be a contiguous, writable array")
    return array


def _require_apart(changed: list[Array], read: list[Any]) -> None:
    arrays = [*changed, *(to_numpy(x)[0] for x in read if is_shared(x))]
    for number, own in enumerate(changed):
        others = [x for x in arrays[number + 1 :] if isinstance(x, np.ndarray)]
        if isinstance(own, np.ndarray) and any(np.may_share_memory(own, x) for x in others):
            raise ValueError("the weights and each array of the state need memory of their own")


@dataclasses.dataclass
class Optimizer:
    """The settings may be changed between steps.

    `weight_decay` adds to the gradient of a row in use, or with `decoupled` shrinks that row first.
    """

    lr: float = 0.01
    weight_decay: float = dataclasses.field(default=0.0, kw_only=True)
    decoupled: bool = dataclasses.field(default=False, kw_only=True)

    _kind: ClassVar[str]
    # The arrays that it keeps for a table, by PyTorch's names.
    state_names: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        self._list_settings(1)

    def state_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """That of each array of the state, for weights of `shape`. They start as zeros."""
        return tuple(shape)

    def _name_settings(self) -> dict[str, float]:
        return {"lr": self.lr, "weight_decay": self.weight_decay}

    def _list_settings(self, step: int) -> list[float]:
        for name, number in (settings := self._name_settings()).items():
            most = 1 if name.startswith("beta") else math.inf
            if not 0 <= number < most:
                raise ValueError(f"{name} must be from 0 to below {most}, but it is {number}")
        return [float(number) for number in settings.values()]

    @property
    def _rule(self) -> tuple[str, bool]:
        return self._kind, bool(self.decoupled)

    @breaks_graph
    def step(
        self,
        weights: Dense,
        ids: JaggedTensor | Dense,
        upstream: JaggedTensor | Dense,
        state: Sequence[Dense] = (),
        step: int | None = None,
    ) -> None:
        """Changes the rows that `ids` name, in `weights` and in each array of `state`.

        `upstream` is the gradient of `embed(weights, ids)`. Adam needs the `step`, from 1.
        """
        if active_trace.get() is not None:
            raise TypeError("a jitted function cannot change its arguments; step outside it")
        if len(state) != len(self.state_names):
            raise ValueError(f"the state must be a list of the arrays {list(self.state_names)}")
        changed = [_take_writable(weights, "the weights")]
        for name, array in zip(self.state_names, state, strict=True):
            changed.append(_take_writable(array, f"the entries of {name}"))
            if (shape := changed[-1].shape) != (wanted := self.state_shape(changed[0].shape)):
                raise ValueError(f"{name} must have the shape {wanted}, but it has {shape}")
        _require_apart(changed, [getattr(x, "_storage", [x])[0] for x in (upstream, ids)])
        settings = self._list_settings(0 if step is None else to_index(step, "step"))
        _step((self._rule,), [weights, *state], settings, as_array(upstream, float), as_array(ids))


@dataclasses.dataclass
class SGD(Optimizer):
    """`w -= lr * g`."""

    _kind = "sgd"


@dataclasses.dataclass
class Adagrad(Optimizer):
    """`sum += g * g`, and then `w -= lr * g / (sqrt(sum) + eps)`."""

    eps: float = 1e-8

    _kind, state_names = "adagrad", ("sum",)

    def _name_settings(self) -> dict[str, float]:
        return {**super()._name_settings(), "eps": self.eps}


@dataclasses.dataclass
class RowwiseAdagrad(Adagrad):
    """Adagrad with one `sum` for each row, which grows by the mean of `g * g`."""

    _kind = "rowwise_adagrad"

    def state_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        return (shape[0],)


@dataclasses.dataclass
class Adam(Optimizer):
    """As PyTorch's `SparseAdam`: the moments of a row change only when it is used."""

    lr: float = 0.001
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8

    _kind, state_names = "adam", ("exp_avg", "exp_avg_sq")

    def _name_settings(self) -> dict[str, float]:
        first, second = self.betas
        return {**super()._name_settings(), "eps": self.eps, "beta1": first, "beta2": second}

    def _list_settings(self, step: int) -> list[float]:
        if step < 1:
            raise ValueError("Adam needs the number of the step, from 1")
        return [*super()._list_settings(step), float(step)]
