"""GPU benchmarks on ids: tables, embeddings, and the fused chains of features."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from gpu_candidates import (
    AHEAD,
    EAGER,
    FUSED,
    OURS,
    Calls,
    Case,
    assert_same_sums,
    bag_in_torch,
    in_fbgemm,
    in_torch,
    in_triton,
    jagged,
    padded,
)
from gpu_inputs import (
    DEVICE,
    IS_SIMULATED,
    draw_ids,
    draw_lengths,
    floats,
    integers,
    offsets_of,
    scaled,
    varying,
)


def _keys_and_ids(count: int, is_zipf: bool = False) -> tuple[Any, Any]:
    """Nine ids in ten are among the keys."""
    keys = integers(1 << 62, scaled(1_000_000)).unique()
    known = keys[draw_ids(len(keys), count, is_zipf)]
    return keys, torch.where(floats(count) < 0.9, known, integers(1 << 62, count))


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
        **in_torch(_look_up_in_torch, ids, keys, slots, miss),
        **in_triton("look_up", ids, keys, slots, miss),
    }


def _look_up_sorted(is_zipf: bool) -> Calls:
    keys, ids = _keys_and_ids(scaled(1_000_000), is_zipf)
    table, slots = _sorted_table(keys)
    return _look_up(table, ids, keys, slots, len(keys))


def _hash_in_fbgemm(ops: Any, ids: Any, identities: Any, **options: bool) -> Any:
    return ops.zero_collision_hash(ids, identities, 128, circular_probe=True, **options)[0]


def _look_up_hashed() -> Calls:
    """Only FBGEMM hashes too. The others search for the same slots."""
    keys, ids = _keys_and_ids(scaled(1_000_000))
    table = jagged.HashedTable(2 * len(keys), fallback=False)
    slots, _ = table.update_and_remap(keys)
    identities = torch.from_numpy(table.state_dict()["_hash_zch_identities"]).to(DEVICE)
    options = {"readonly": True, "disable_fallback": True}
    return {
        **_look_up(table, ids, keys, slots, -1),
        **in_fbgemm(lambda ops: _hash_in_fbgemm(ops, ids, identities, **options)),
    }


def _insert(is_zipf: bool) -> Calls:
    """Each call empties its table first. PyTorch has none, and gives slots by `unique`."""
    _, ids = _keys_and_ids(scaled(1_000_000), is_zipf)
    table, identities = jagged.HashedTable(2 * len(ids)), ids.new_empty((2 * len(ids), 1))

    def insert() -> Any:
        # A new table would be made on the host, and uploaded.
        torch.from_dlpack(table._ids.array).fill_(-1)
        return table.update_and_remap(ids)[0]

    # FBGEMM inserts only on a GPU.
    peer = in_fbgemm(lambda ops: _hash_in_fbgemm(ops, ids, identities.fill_(-1)))
    return {
        OURS: insert,
        # Inductor would call the same kernels.
        EAGER: lambda: ids.unique(return_inverse=True)[1],
        **in_triton("insert", ids, identities[:, 0]),
        **({} if IS_SIMULATED else peer),
    }


def _assert_same_groups(slots: Any, ours: Any) -> None:
    """Tables differ in the slots that they give, but not in which ids share one."""
    pairs = torch.stack([slots, ours]).unique(dim=1)
    assert len(slots.unique()) == len(ours.unique()) == pairs.shape[1]


def _scatter_add_in_torch(upstream: Any, rows: Any, count: int) -> Any:
    return upstream.new_zeros((count, upstream.shape[1])).index_add_(0, rows, upstream)


def _scatter_add(is_zipf: bool) -> Calls:
    count, upstream = scaled(100_000), floats(scaled(262_144), 64)
    rows = draw_ids(count, len(upstream), is_zipf)
    return {
        OURS: partial(jagged.getitem_grad, upstream, (count, 64), rows),
        **in_torch(_scatter_add_in_torch, upstream, rows, count),
        **in_triton("scatter_add", upstream, rows, count),
    }


def _features_in_torch(
    form: str, ids: Any, offsets: Any, rows: Any, keys: Any, slots: Any, weights: Any
) -> Any:
    ends = offsets[rows + 1]
    raw, is_item = padded(ids, torch.maximum(offsets[rows], ends - 50), ends, 50)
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
    offsets = offsets_of(draw_lengths(scaled(100_000), 0, 200, is_heavy))
    keys, ids = _keys_and_ids(int(offsets[-1]))
    table, slots = _sorted_table(keys)
    rows, weights = integers(len(offsets) - 1, scaled(4096)), floats(len(keys) + 1, 64)
    return {
        OURS: partial(_fused, form, jagged.from_offsets(ids, offsets), rows, table, weights),
        **in_torch(_features_in_torch, form, varying(ids), offsets, rows, keys, slots, weights),
    }


_pool = jagged.jit(lambda weights, x: jagged.reduce(jagged.embed(weights, x), "sum"))


def _bag(is_zipf: bool) -> Calls:
    offsets, weights = (
        offsets_of(draw_lengths(scaled(16_384), 0, 50)),
        floats(scaled(1_000_000), 64),
    )
    ids = draw_ids(len(weights), int(offsets[-1]), is_zipf)
    return {
        OURS: partial(_pool, weights, jagged.from_offsets(ids, offsets)),
        # Inductor would call the same kernel.
        EAGER: partial(bag_in_torch, weights, ids, offsets),
        **in_triton("bag", weights, ids, offsets),
    }


def cases() -> Iterator[Case]:
    for is_heavy, spread in enumerate(["uniform", "heavy-tailed"]):
        for name, form in [("F1", "ids"), ("F2", "dense"), ("F2", "sum")]:
            yield Case(f"{name} {form}, {spread}", FUSED, partial(_features, form, bool(is_heavy)))
    yield Case("remap 1M ids in a hashed table of 1M", AHEAD, _look_up_hashed)
    for is_zipf, spread in [(False, "uniform"), (True, "Zipf")]:
        for name, prepare, compare in [
            ("remap 1M ids in a sorted table of 1M", _look_up_sorted, torch.testing.assert_close),
            ("insert 1M ids in a hashed table", _insert, _assert_same_groups),
            ("scatter-add 262,144 x 64 f32", _scatter_add, assert_same_sums),
            ("bags of 16,384 rows by 64", _bag, assert_same_sums),
        ]:
            yield Case(f"{name}, {spread}", AHEAD, partial(prepare, is_zipf), compare)
