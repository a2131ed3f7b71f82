"""The GPU benchmarks: for each, its inputs, our call and the peers'."""

import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

IS_SIMULATED = os.environ.get("JAGGED_TARGET") == "cuda-sim"
DEVICE = "cpu" if IS_SIMULATED else "cuda"
if IS_SIMULATED:
    # Triton reads this as it is imported, which `jagged.torch` brings about.
    os.environ["TRITON_INTERPRET"] = "1"

jagged: Any = importlib.import_module("jagged")
jt: Any = importlib.import_module("jagged.torch")

OURS, EAGER, COMPILED, TRITON, FBGEMM = "jagged", "eager", "compiled", "Triton", "FBGEMM"
NEAR_COPY, AHEAD, FUSED = "90% of a copy", "ahead of all", "1 launch, 0 reads, 5x eager"

Calls = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Case:
    name: str
    target: str | None
    # Draws one set of inputs, and gives each candidate's call on them.
    prepare: Callable[[], Calls]
    # Raises unless a peer's result, the first argument, is as good as ours.
    compare: Callable[[Any, Any], None] = torch.testing.assert_close


def _scaled(count: int) -> int:
    return max(count // 1000, 4) if IS_SIMULATED else count


def _integers(end: int, *shape: int) -> Any:
    return torch.randint(end, shape, device=DEVICE)


def _floats(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.rand(shape, device=DEVICE).to(dtype)


def _offsets(lengths: Any) -> Any:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))


def _lengths(rows: int, shortest: int, longest: int, is_heavy: bool) -> Any:
    if not is_heavy:
        return shortest + _integers(longest - shortest + 1, rows)
    pareto = (1 - _floats(rows)) ** (-1 / 1.2) - 1
    return (pareto * longest / 10).clamp(max=longest).long()


def _in_torch(function: Callable[..., Any], *arguments: Any) -> Calls:
    # Compiling for the host would only slow a dry run down.
    backend = "eager" if IS_SIMULATED else "inductor"
    compiled = torch.compile(function, backend=backend, dynamic=False)
    return {EAGER: partial(function, *arguments), COMPILED: partial(compiled, *arguments)}


def _triton(name: str, *arguments: Any) -> Calls:
    try:
        return {
            TRITON: partial(getattr(importlib.import_module("triton_kernels"), name), *arguments)
        }
    except ImportError:
        return {}


def _fbgemm(call: Callable[[Any], Any]) -> Calls:
    try:
        importlib.import_module("fbgemm_gpu")
    except ImportError:
        return {}
    return {FBGEMM: partial(call, torch.ops.fbgemm)}


def _padded(values: Any, starts: Any, ends: Any, width: int) -> tuple[Any, Any]:
    """The first items of each span, and which cells hold one."""
    positions = starts[:, None] + torch.arange(width, device=values.device)
    return values[positions.clamp(max=len(values) - 1)], positions < ends[:, None]


def _to_dense_in_torch(values: Any, offsets: Any, width: int) -> Any:
    items, is_item = _padded(values, offsets[:-1], offsets[1:], width)
    return torch.where(is_item if values.ndim == 1 else is_item[..., None], items, 0)


def _to_dense(
    rows: int, shortest: int, width: int, inner: tuple[int, ...], dtype: Any, is_heavy: bool
) -> Calls:
    offsets = _offsets(_lengths(_scaled(rows), shortest, width, is_heavy))
    values = _floats(int(offsets[-1]), *inner, dtype=dtype)
    native = torch.ops.aten._jagged_to_padded_dense_forward.default
    return {
        OURS: partial(jagged.to_dense, jagged.from_offsets(values, offsets), width),
        **_in_torch(_to_dense_in_torch, values, offsets, width),
        EAGER: partial(native, values, [offsets], [width], 0.0),
        **_triton("to_dense", values, offsets, width),
        **_fbgemm(lambda ops: ops.jagged_to_padded_dense(values, [offsets], [width], 0.0)),
    }


def _pad_in_torch(array: Any) -> Any:
    return torch.nn.functional.pad(array, (0, 0, 0, 3))


def _pad() -> Calls:
    array = _floats(_scaled(2048), 22, 512, dtype=torch.bfloat16)
    offsets = torch.arange(len(array) + 1, device=DEVICE) * 22
    return {
        OURS: partial(jagged.pad, array, [(0, 0), (0, 3), (0, 0)]),
        **_in_torch(_pad_in_torch, array),
        **_triton("to_dense", array.flatten(0, 1), offsets, 25),
    }


def _gather_in_torch(array: Any, rows: Any) -> Any:
    return array.index_select(0, rows)


def _gather() -> Calls:
    array = _floats(_scaled(100_000), 512, dtype=torch.bfloat16)
    rows = _integers(len(array), _scaled(65_536))
    return {
        OURS: partial(jagged.getitem, array, rows),
        **_in_torch(_gather_in_torch, array, rows),
        **_triton("gather", array, rows),
    }


def _mask(share: float) -> Calls:
    array = _floats(_scaled(16_000_000))
    mask = _floats(len(array)) < share
    return {
        OURS: partial(jagged.getitem, array, mask),
        **_in_torch(lambda array, mask: array[mask], array, mask),
        **_triton("compress", array, mask),
    }


def _select_in_torch(values: Any, offsets: Any, rows: Any) -> Any:
    lengths = offsets[rows + 1] - offsets[rows]
    shifts = torch.repeat_interleave(offsets[rows] - _offsets(lengths)[:-1], lengths)
    return values[shifts + torch.arange(len(shifts), device=values.device)]


def _select(is_heavy: bool) -> Calls:
    shares = (torch.randperm(14, device=DEVICE) + 1.0) ** -2 if is_heavy else _floats(14)
    lengths = (shares / shares.sum() * _scaled(7_800_000)).long()
    offsets, rows = _offsets(lengths), _integers(14, 56)
    values = _integers(1 << 62, int(offsets[-1]))
    x = jagged.from_offsets(values, offsets)
    return {
        OURS: lambda: x[rows].values,
        **_in_torch(_select_in_torch, values, offsets, rows),
        **_triton("select", values, offsets, rows),
        **_fbgemm(lambda ops: ops.jagged_index_select(values[:, None], lengths, rows)[0][:, 0]),
    }


def _keys_and_ids(count: int) -> tuple[Any, Any]:
    """Nine ids in ten are among the keys."""
    keys = _integers(1 << 62, _scaled(1_000_000)).unique()
    known = keys[_integers(len(keys), count)]
    return keys, torch.where(_floats(count) < 0.9, known, _integers(1 << 62, count))


def _sorted_table(keys: Any) -> tuple[Any, Any]:
    """It and the slots of its keys. A miss gets the slot after the last."""
    slots = torch.randperm(len(keys), device=DEVICE)
    return jagged.SortedTable.from_arrays(keys, slots, miss_slot=len(keys)), slots


def _look_up_in_torch(ids: Any, keys: Any, slots: Any, miss: int) -> Any:
    entries = torch.searchsorted(keys, ids).clamp(max=len(keys) - 1)
    return torch.where(keys[entries] == ids, slots[entries], miss)


def _look_up(table: Any, ids: Any, keys: Any, slots: Any, miss: int) -> Calls:
    return {
        OURS: partial(jagged.remap, ids, table),
        **_in_torch(_look_up_in_torch, ids, keys, slots, miss),
        **_triton("look_up", ids, keys, slots, miss),
    }


def _look_up_sorted() -> Calls:
    keys, ids = _keys_and_ids(_scaled(1_000_000))
    table, slots = _sorted_table(keys)
    return _look_up(table, ids, keys, slots, len(keys))


def _hash_in_fbgemm(ops: Any, ids: Any, identities: Any, **options: bool) -> Any:
    return ops.zero_collision_hash(ids, identities, 128, circular_probe=True, **options)[0]


def _look_up_hashed() -> Calls:
    """Only FBGEMM hashes too. The others search for the same slots."""
    keys, ids = _keys_and_ids(_scaled(1_000_000))
    table = jagged.HashedTable(2 * len(keys), fallback=False)
    slots, _ = table.update_and_remap(keys)
    identities = torch.from_numpy(table.state_dict()["_hash_zch_identities"]).to(DEVICE)
    options = {"readonly": True, "disable_fallback": True}
    return {
        **_look_up(table, ids, keys, slots, -1),
        **_fbgemm(lambda ops: _hash_in_fbgemm(ops, ids, identities, **options)),
    }


def _insert() -> Calls:
    """Each call empties its table first. PyTorch has none, and gives slots by `unique`."""
    _, ids = _keys_and_ids(_scaled(1_000_000))
    table, identities = jagged.HashedTable(2 * len(ids)), ids.new_empty((2 * len(ids), 1))

    def insert() -> Any:
        # A new table would be made on the host, and uploaded.
        torch.from_dlpack(table._ids.array).fill_(-1)
        return table.update_and_remap(ids)[0]

    # FBGEMM inserts only on a GPU.
    peer = _fbgemm(lambda ops: _hash_in_fbgemm(ops, ids, identities.fill_(-1)))
    return {
        OURS: insert,
        **_in_torch(lambda ids: ids.unique(return_inverse=True)[1], ids),
        **_triton("insert", ids, identities[:, 0]),
        **({} if IS_SIMULATED else peer),
    }


def _assert_same_groups(slots: Any, ours: Any) -> None:
    """Tables differ in the slots that they give, but not in which ids share one."""
    pairs = torch.stack([slots, ours]).unique(dim=1)
    assert len(slots.unique()) == len(ours.unique()) == pairs.shape[1]


def _scatter_add_in_torch(upstream: Any, rows: Any, count: int) -> Any:
    return upstream.new_zeros((count, upstream.shape[1])).index_add_(0, rows, upstream)


def _scatter_add() -> Calls:
    count, upstream = _scaled(100_000), _floats(_scaled(262_144), 64)
    rows = _integers(count, len(upstream))
    return {
        OURS: partial(jagged.getitem_grad, upstream, (count, 64), rows),
        **_in_torch(_scatter_add_in_torch, upstream, rows, count),
        **_triton("scatter_add", upstream, rows, count),
    }


def _features_in_torch(
    form: str, ids: Any, offsets: Any, rows: Any, keys: Any, slots: Any, weights: Any
) -> Any:
    ends = offsets[rows + 1]
    raw, is_item = _padded(ids, torch.maximum(offsets[rows], ends - 50), ends, 50)
    found = _look_up_in_torch(raw, keys, slots, len(keys))
    if form == "ids":
        return torch.where(is_item, found, 0)
    vectors = torch.where(is_item[..., None], weights[found], 0)
    return vectors.sum(1) if form == "sum" else vectors


def _features_in_jagged(form: str, x: Any, rows: Any, table: Any, weights: Any) -> Any:
    slots = jagged.remap(x[rows][:, -50:], table)
    if form == "ids":
        return jagged.to_dense(slots, 50)
    vectors = jagged.embed(weights, slots)
    return jagged.reduce(vectors, "sum") if form == "sum" else jagged.to_dense(vectors, 50)


_fused = jagged.jit(_features_in_jagged, static_argnames="form")


def _features(form: str, is_heavy: bool) -> Calls:
    offsets = _offsets(_lengths(_scaled(100_000), 0, 200, is_heavy))
    keys, ids = _keys_and_ids(int(offsets[-1]))
    table, slots = _sorted_table(keys)
    rows, weights = _integers(len(offsets) - 1, _scaled(4096)), _floats(len(keys) + 1, 64)
    return {
        OURS: partial(_fused, form, jagged.from_offsets(ids, offsets), rows, table, weights),
        **_in_torch(_features_in_torch, form, ids, offsets, rows, keys, slots, weights),
    }


def _train() -> Calls:
    """An embedding bag and its gradient, which takes `jagged.torch` through autograd."""
    offsets = _offsets(_lengths(_scaled(4096), 0, 50, is_heavy=False))
    weights = _floats(_scaled(100_000), 64).requires_grad_()
    ids, upstream = _integers(len(weights), int(offsets[-1])), _floats(len(offsets) - 1, 64)
    x, bag = jt.from_offsets(ids, offsets), jt.jit(lambda w, x: jt.reduce(jt.embed(w, x), "sum"))

    def step(pool: Callable[[], Any]) -> Any:
        sums = pool()
        return sums.detach(), *torch.autograd.grad(sums, weights, upstream)

    native = partial(torch.nn.functional.embedding_bag, ids, weights, offsets[:-1], mode="sum")
    return {OURS: partial(step, partial(bag, weights, x)), EAGER: partial(step, native)}


def cases() -> Iterator[Case]:
    yield Case("pad 2,048 x 22 x 512 bf16 to 25", NEAR_COPY, _pad)
    yield Case("gather 65,536 of 100,000 x 512 bf16", NEAR_COPY, _gather)
    for share in (0.01, 0.5, 0.99):
        yield Case(f"mask 16M f32, {share:.0%} true", AHEAD, partial(_mask, share))
    yield Case("remap 1M ids in a sorted table of 1M", AHEAD, _look_up_sorted)
    yield Case("remap 1M ids in a hashed table of 1M", AHEAD, _look_up_hashed)
    yield Case("insert 1M ids in a hashed table", AHEAD, _insert, _assert_same_groups)
    yield Case("scatter-add 262,144 x 64 f32", AHEAD, _scatter_add)
    yield Case("train a bag of 4,096 rows by 64", None, _train)
    for is_heavy, spread in enumerate(["uniform", "heavy-tailed"]):
        for rows, shortest, width, inner, dtype in [
            (2048, 19, 25, (512,), torch.bfloat16),
            (5120, 0, 200, (64,), torch.float32),
            (10_240, 0, 512, (128,), torch.float32),
            (140_472, 0, 320, (), torch.float32),
        ]:
            shape = " x ".join(f"{size:,}" for size in (rows, width, *inner))
            prepare = partial(_to_dense, rows, shortest, width, inner, dtype, bool(is_heavy))
            yield Case(f"to_dense {shape}, {spread}", NEAR_COPY if inner else AHEAD, prepare)
        yield Case(f"G5 56 of 14 long rows, {spread}", AHEAD, partial(_select, bool(is_heavy)))
        for name, form in [("F1", "ids"), ("F2", "dense"), ("F2", "sum")]:
            yield Case(f"{name} {form}, {spread}", FUSED, partial(_features, form, bool(is_heavy)))
