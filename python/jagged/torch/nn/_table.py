"""An id table as a module."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._tables.hashed_table import HashedTable
from ..._tables.stateful_table import StatefulTable
from ..._tables.table import Table as PlainTable
from .._keyed import KeyedJaggedTensor
from .._ops import OPS
from .._plain import from_plain, to_plain
from .._readers import as_tensor
from .._tensor import JaggedTensor
from ._handles import IDS_SCHEMA, Handled, find_module, put_together, take_apart

_remap = OPS["remap"]
_DESCRIPTION_BYTES = 4096


def _values_of(slots: Any) -> Tensor:
    return slots if isinstance(slots, Tensor) else slots.values


def _update(handle: Tensor, changed: list[Tensor], *ids: Any) -> Tensor:
    return _values_of(find_module(handle)._update(changed, put_together(*ids)))


# That it changes its list keeps it in order with the lookups and the other updates.
_update_op = torch.library.custom_op(
    "jagged::update_tables",
    _update,
    mutates_args=("changed",),
    schema=f"(Tensor handle, Tensor(a!)[] changed, {IDS_SCHEMA}) -> Tensor",
    tags=[torch.Tag.cudagraph_unsafe],
)
_update_op.register_fake(
    lambda _, __, parts, *___: parts[0].new_empty(parts[0].shape, dtype=torch.int64)
)


def update_tables(module: Any, changed: list[Tensor], ids: Any) -> Any:
    """`module._update(changed, ids)`, which gives the slots, also in compiled code."""
    is_keyed = isinstance(ids, KeyedJaggedTensor)
    bare = ids._replace(weights=None) if is_keyed else ids
    if torch.compiler.is_compiling():
        slots = _update_op(module._handle, changed, *take_apart(bare))
    else:
        slots = _values_of(module._update(changed, bare))
    return ids.with_values(slots) if is_keyed or isinstance(ids, JaggedTensor) else slots


def is_learning(module: torch.nn.Module) -> bool:
    """An exported program is for inference, and has a copy of each table."""
    return bool(module.training and not torch.compiler.is_exporting())


class Table(Handled):
    """Remaps ids by `table`, which in training mode it first updates with them.

    `state_dict()` has all of the table, its pending history included. `evicted` holds the
    evicted slots of the last update. `now` is a hashed table's time, by default the clock's.
    """

    def __init__(self, table: PlainTable) -> None:
        if not isinstance(table, PlainTable):
            raise TypeError(f"expected one of jagged's tables, but got a {type(table).__name__}")
        super().__init__()
        self.table, self.evicted = table, torch.empty(0, dtype=torch.int64, device="cpu")
        self.now: int | None = None
        # These seed each update's random numbers, so that a restored run repeats them.
        self._seed, self._updates = int(torch.randint(2**62, (), device="cpu")), 0
        self._turn = torch.zeros(1, device="cpu")

    def forward(self, ids: Any) -> Any:
        """The slots of a dense, jagged or keyed tensor."""
        ids = as_tensor(ids, ())
        if is_learning(self) and isinstance(self.table, StatefulTable):
            return update_tables(self, [self._turn], ids)
        return _remap(ids, self.table)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _update(self, _: Sequence[Tensor], ids: Any) -> Any:
        table: Any = self.table
        # Activation checkpointing runs the forward pass again, within the backward pass.
        if torch._C._current_graph_task_id() >= 0:
            self.evicted = self.evicted[:0]
            return _remap(ids, table)
        time = {"now": self.now} if isinstance(table, HashedTable) else {}
        slots, evicted = table.update_and_remap(to_plain(ids), random=self._draw(), **time)
        self.evicted = from_plain(evicted)
        self._updates += 1
        return from_plain(slots)

    def _draw(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._updates, *purpose])

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, _: bool) -> None:
        description, arrays = self.table._contents()
        own = {"kind": self.table._name, "seed": self._seed, "updates": self._updates}
        text = json.dumps({**own, "table": description}).encode()
        # `torch.distributed.checkpoint` loads into tensors of the saved size.
        text = text.ljust(_DESCRIPTION_BYTES)
        arrays = {**arrays, "description": np.frombuffer(text, np.uint8)}
        state.update({prefix + name: torch.tensor(x, device="cpu") for name, x in arrays.items()})

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, _: object, __: bool, *lists: list[str]
    ) -> None:
        missing, unexpected, errors = lists
        given = {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}
        description, own = self.table._contents()
        names = {*own, "description"}
        missing += [prefix + name for name in sorted(names - given.keys())]
        unexpected += [prefix + name for name in sorted(given.keys() - names)]
        if not given:
            return
        try:
            if not names <= given.keys():
                raise ValueError(f"the state lacks {sorted(names - given.keys())}")
            arrays = {name: given[name].numpy(force=True) for name in names}
            saved = json.loads(arrays.pop("description").tobytes())
            for name in description.keys() & {"settings", "miss_slot"}:
                if (theirs := saved["table"].get(name)) != description[name]:
                    raise ValueError(f"the state has the {name} {theirs}, not {description[name]}")
            counts = int(saved["seed"]), int(saved["updates"])
            self.table._take_contents(self.table._from_contents(saved["table"], arrays))
            self._seed, self._updates = counts
        except (ValueError, TypeError, KeyError) as error:
            errors.append(f"the table at {prefix!r} is left as it was: {error}")

    def extra_repr(self) -> str:
        return repr(self.table)
