"""Embedding tables that are pooled side by side, and trained by their rows in use."""

import ctypes
import mmap
import types
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import jagged

from ..._core.elements import to_index
from ..._ops.bag_gradients import require_good_ids
from ..._ops.bag_groups import BagTable, Features, Padding, Pooling, group_tables, read_tables
from ..._ops.bags import find_padding, require_keyed
from ..._ops.keyed_ops import require_samples
from ..._ops.optimizers import Optimizer
from ..._tables.stateful_table import StatefulTable
from .._bags import Pooler
from .._custom_ops import define
from .._forms import Literal
from .._operator import Operator
from .._plain import from_plain, to_plain
from ._steps import Stepping
from ._table import Table, is_learning, update_tables

# The module that updates each id table.
_learners: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
# The state is kept as bits, so that `half()` does not narrow it.
_STATE_DTYPES = {torch.int32: torch.float32, torch.int64: torch.float64}
_HUGE_PAGE_BYTES = 2 << 20


def _remap_bags(paddings: tuple[tuple[str, int], ...], ids: Any, tables: Any) -> Any:
    """The slots, with -1 for padding."""
    slots = jagged.remap(ids, tables)
    if not paddings:
        return slots
    return slots._replace(rows=jagged.where(find_padding((paddings,), ids), -1, slots.rows))


_remap = Operator(define("remap_bags"), _remap_bags)


def _read_shape(name: str, shape: Sequence[int]) -> tuple[int, int, None]:
    sizes = [to_index(size) for size in shape] if isinstance(shape, Sequence) else []
    if len(sizes) != 2 or min(sizes) < 1:
        raise ValueError(f"the table {name!r} needs a pair (rows, width) above 0, not {shape!r}")
    return sizes[0], sizes[1], None


def _new_table(shape: Sequence[int], dtype: Any, device: Any) -> Tensor:
    """On huge pages if Linux has them. With small ones, each row waits for its address too."""
    table = torch.empty(shape, dtype=dtype, device=device)
    if type(table) is Tensor and table.is_cpu and table.nbytes >= _HUGE_PAGE_BYTES:
        skipped = -table.data_ptr() % mmap.PAGESIZE
        span = ctypes.c_void_p(table.data_ptr() + skipped), ctypes.c_size_t(table.nbytes - skipped)
        ctypes.CDLL(None).madvise(*span, mmap.MADV_HUGEPAGE)
    return table


def _bound(table: BagTable) -> float:
    """Weights start within this of 0, as TorchRec's do."""
    return float((table.rows or 1) ** -0.5)


class EmbeddingBags(Stepping):
    """`embed_bags` on tables of the given `(rows, width)`.

    With an `optimizer`, each backward pass takes one step, which changes only the rows in use.
    Without one, `weights` are parameters with sparse gradients. `tables` gives some of them an id
    table, which remaps their keys. In training mode that learns first, and a slot that it evicts
    starts afresh.
    """

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        pooling: Pooling = "sum",
        optimizer: Optimizer | None = None,
        *,
        padding_id: Padding = None,
        features: Features = None,
        tables: Mapping[str, Any] | None = None,
        dtype: torch.dtype | None = None,
        device: Any = None,
    ) -> None:
        super().__init__()
        if not isinstance(optimizer, Optimizer | None):
            raise TypeError(f"optimizer must be one of jagged.torch.nn's, but it is {optimizer!r}")
        described = {name: _read_shape(name, shape) for name, shape in shapes.items()}
        self._tables = read_tables(described, pooling, padding_id, features)
        self._attach(tables or {})
        self._groups, self.optimizer = group_tables(self._tables), optimizer
        self._pool, self._is_fused = Pooler(self._groups), optimizer is not None
        self._members = [[table.name for table in group.tables] for group in self._groups]
        if optimizer is None:
            self._modules["weights"] = torch.nn.ParameterDict()
            for name, (rows, width, _) in described.items():
                self.weights[name] = torch.nn.Parameter(_new_table((rows, width), dtype, device))
        else:
            self._allocate(optimizer, dtype, device)
        self.reset_parameters()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "optimizer" and type(value) is not type(own := vars(self).get(name, value)):
            raise TypeError(
                f"the optimizer cannot change from {own!r} to {value!r}, since the tables and "
                "their state were made for its class; copy the weights into a new module"
            )
        super().__setattr__(name, value)

    def _allocate(self, optimizer: Optimizer, dtype: Any, device: Any) -> None:
        """The tables of a group are stacked, so that one loop serves any number of them."""
        self._anchor = torch.nn.Parameter(torch.zeros(1, device=device))
        self._state_names = optimizer.state_names
        self._buffer_names = [
            [f"_{part}_{n}" for part in ("weights", *self._state_names)]
            for n in range(len(self._groups))
        ]
        for group, (first, *others) in zip(self._groups, self._buffer_names, strict=True):
            weights = _new_table((group.firsts[-1], group.tables[0].width or 0), dtype, device)
            self.register_buffer(first, weights, persistent=False)
            bits = torch.int64 if weights.dtype == torch.float64 else torch.int32
            for name in others:
                state = _new_table(optimizer.state_shape(weights.shape), bits, weights.device)
                self.register_buffer(name, state, persistent=False)

    def _attach(self, given: Mapping[str, Any]) -> None:
        if unknown := given.keys() - {table.name for table in self._tables}:
            raise ValueError(f"tables names {min(unknown)!r}, which is not among the shapes")
        modules = {id(own.table): own for own in given.values() if isinstance(own, Table)}
        self.tables = torch.nn.ModuleDict()
        for name, own in given.items():
            own = own.table if isinstance(own, Table) else own
            self.tables[name] = modules[id(own)] = modules.get(id(own)) or Table(own)

        def remapping(table: BagTable) -> object:
            return (id(self.tables[table.name]), table.padding) if table.name in given else None

        # The first table that reads each key.
        readers: dict[str, BagTable] = {}
        for table in self._tables:
            for key in table.keys:
                if remapping(first := readers.setdefault(key, table)) != remapping(table):
                    raise ValueError(
                        f"{first.name!r} and {table.name!r} both read the key {key!r}, so they "
                        "need one id table, and with that one padding_id"
                    )
        self._keys = list(readers)
        remapped = {key: table for key, table in readers.items() if table.name in given}
        self._remapped = {key: table.name for key, table in remapped.items()}
        self._paddings = tuple((k, t.padding) for k, t in remapped.items() if t.padding is not None)
        self._tables = [self._read_slots(t) if t.name in given else t for t in self._tables]

    def _read_slots(self, table: BagTable) -> BagTable:
        """Padding gets the slot -1, which is also that of a miss that has none."""
        least, most = self.tables[table.name].table._bound_slots()
        if least < -1 or most >= (table.rows or 0):
            raise ValueError(
                f"the table {table.name!r} has {table.rows} rows, but its id table has the slots "
                f"{least} to {most}"
            )
        return table._replace(padding=None if table.padding is None and least >= 0 else -1)

    def _apply(self, convert: Any, recurse: bool = True) -> Any:
        """Unlike `half()`, `type()` would convert the bits of the state too."""
        names = [name for own in self._buffer_names for name in own[1:]] if self._is_fused else []
        state = {name: getattr(self, name) for name in names}
        super()._apply(convert, recurse)
        for name, bits in state.items():
            if (converted := getattr(self, name)).dtype != bits.dtype:
                setattr(self, name, bits.to(converted.device))
        return self

    def _list_tables(self) -> list[list[Tensor]]:
        found = [[getattr(self, name) for name in names] for names in self._buffer_names]
        return [[first, *(x.view(_STATE_DTYPES[x.dtype]) for x in rest)] for first, *rest in found]

    def _unstack(self, stacks: Sequence[Tensor]) -> dict[str, Tensor]:
        views = {}
        for group, names, stack in zip(self._groups, self._members, stacks, strict=True):
            firsts = group.firsts
            views.update({name: stack[firsts[n] : firsts[n + 1]] for n, name in enumerate(names)})
        return {table.name: views[table.name] for table in self._tables}

    @property
    def weights(self) -> Any:
        """Each table's, by name. Change them in place."""
        if not self._is_fused:
            return self._modules["weights"]
        return types.MappingProxyType(self._unstack([own[0] for own in self._list_tables()]))

    @property
    def state(self) -> dict[str, dict[str, Tensor]]:
        """The optimizer's, by the name of its part and then by table."""
        parts = list(zip(*self._list_tables(), strict=True))[1:] if self._is_fused else []
        return {self._state_names[n]: self._unstack(part) for n, part in enumerate(parts)}

    def reset_parameters(self) -> None:
        weights = self.weights
        for table in self._tables:
            torch.nn.init.uniform_(weights[table.name], -_bound(table), _bound(table))
        for _, *state in self._list_tables() if self._is_fused else []:
            for part in state:
                part.zero_()
        self._steps = 0

    def forward(self, ids: Any) -> Tensor:
        """`[samples, sum of widths]`, for a keyed tensor that has all keys of the tables."""
        require_keyed(ids)
        ids = from_plain(ids)
        if self._is_fused:
            weights = [getattr(self, names[0]) for names in self._buffer_names]
        else:
            weights = [[self._modules["weights"][name] for name in own] for own in self._members]
        if is_learning(self) and any(own.training for own in self.tables.values()):
            ids = update_tables(self, weights if self._is_fused else [], ids)
        elif self._remapped:
            if self.training and not torch.compiler.is_compiling():
                self._refuse_shared_tables()
            tables = {key: self.tables[name].table for key, name in self._remapped.items()}
            ids = _remap(Literal(self._paddings), ids, tables)
        if not self._is_fused:
            return self._pool.with_sparse_gradients(weights, ids)
        _refuse_replicas(self)
        return self._pool_and_watch(weights, ids)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _update(self, stacks: Sequence[Tensor], given: Any) -> Any:
        """Compiled code may pass other `stacks` than the module's own, and copy them back."""
        ids = to_plain(given)
        ids._find_all(self._keys)
        require_samples(ids)
        self._refuse_shared_tables()
        if others := [table for table in self._tables if table.name not in self.tables]:
            require_good_ids(group_tables(others), ids)
        modules = {key: self.tables[name] for key, name in self._remapped.items()}
        weights, state = self._unstack(stacks) if stacks else self.weights, self.state
        for module, keys, tables in self._list_learners(modules):
            _learners[module.table] = weakref.ref(self)
            learned = ids.permute(keys)
            if self._paddings:
                learned = learned[~find_padding((self._paddings,), learned)]
            module._update((), from_plain(learned))
            for number, table in enumerate(tables if len(slots := module.evicted) else []):
                own, bound = weights[table.name], _bound(table)
                fresh = module._draw(number).uniform(-bound, bound, (len(slots), table.width))
                own[slots] = torch.from_numpy(fresh).to(own)
                for part in state.values():
                    part[table.name][slots] = 0
        by_key = {key: own.table for key, own in modules.items()}
        return from_plain(_remap_bags(self._paddings, ids, by_key))

    def _refuse_shared_tables(self) -> None:
        for name, own in self.tables.items():
            if _learners.get(own.table, lambda: None)() not in (None, self):
                raise ValueError(
                    f"another EmbeddingBags updates the id table of {name!r}, and would not reset "
                    "the evicted rows of this one; give one module both tables, with features="
                )

    def _list_learners(
        self, modules: dict[str, Any]
    ) -> Iterator[tuple[Any, list[str], list[BagTable]]]:
        """Each id table that learns, with its keys and the tables whose rows it names."""
        served: dict[Any, list[BagTable]] = {}
        for table in self._tables:
            served.setdefault(modules.get(table.keys[0]), []).append(table)
        for module, tables in served.items():
            if module is not None and module.training and isinstance(module.table, StatefulTable):
                yield module, list(dict.fromkeys(key for own in tables for key in own.keys)), tables

    def _name_views(self) -> dict[str, Tensor]:
        parts = {"weights": self.weights, **{f"state.{n}": x for n, x in self.state.items()}}
        return {f"{part}.{name}": x for part, own in parts.items() for name, x in own.items()}

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keeps_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keeps_vars)
        if self._is_fused:
            own = {**self._name_views(), "steps": torch.tensor(self._steps, device="cpu")}
            state.update({prefix + name: x for name, x in own.items()})

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *others: Any) -> None:
        metadata, _, missing, _, errors = others
        steps = torch.tensor(self._steps, device="cpu")
        views = {**self._name_views(), "steps": steps} if self._is_fused else {}
        for name, view in views.items():
            if (given := state.get(key := prefix + name)) is None:
                missing.append(key)
            elif given.shape != view.shape:
                errors.append(f"{key} has the shape {list(given.shape)}, not {list(view.shape)}")
            elif view.is_meta and metadata.get("assign_to_params_buffers"):
                errors.append(
                    f"{key} is part of a larger tensor, so call to_empty() before loading"
                )
            else:
                view.copy_(given)
        self._steps = int(steps)
        rest = {key: x for key, x in state.items() if key.removeprefix(prefix) not in views}
        super()._load_from_state_dict(rest, prefix, *others)

    def extra_repr(self) -> str:
        shapes = {table.name: (table.rows, table.width) for table in self._tables}
        return f"{shapes}, optimizer={self.optimizer}"


def _refuse_replicas(module: EmbeddingBags) -> None:
    if torch.compiler.is_compiling() or not module._anchor.requires_grad:
        return
    outer = torch.nn.parallel.DistributedDataParallel._get_active_ddp_module()
    if outer is not None and torch.is_grad_enabled() and outer.process_group.size() > 1:
        raise RuntimeError(
            "a fused optimizer would not see the other ranks' gradients; pass optimizer=None, or "
            "shard jagged.torchrec.EmbeddingBagCollection"
        )
