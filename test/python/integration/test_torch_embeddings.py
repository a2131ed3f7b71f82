"""The modules of `jagged.torch.nn`, against NumPy's formulas, PyTorch and FBGEMM."""

import copy
import io

import bag_models
import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
from bag_models import OPTIMIZERS, OPTIONS
from fbgemm_gpu import split_table_batched_embeddings_ops_training as fbgemm
from torch.distributed.optim import _apply_optimizer_in_backward
from torch.utils.checkpoint import checkpoint
from torch_checks import compile_whole

SHAPES = {"a": (9, 4), "b": (12, 8), "c": (10, 4), "d": (9, 4), "e": (9, 8)}
FEW = {"a": (9, 4), "b": (12, 8), "c": (10, 4)}


def draw(rng, keys="xedzba", rows=9, **options):
    return jt.from_plain(bag_models.draw_keyed(rng, list(keys), rows, **options))


def pool_in_torch(weights, ids, pooling, padding_id, features):
    ids, columns = ids.expand(), []
    for name, table in weights.items():
        for key in features.get(name, [name]):
            rows, factors = [], ids.weights_of(key)
            for sample, own in enumerate(ids[key].to_list()):
                own = torch.tensor(own, dtype=torch.int64)
                items = table[own] if factors is None else table[own] * factors[sample][:, None]
                items, kind = items[own != padding_id.get(name, -1)], pooling.get(name, "sum")
                combine = torch.amax if kind == "max" and len(items) else torch.sum
                rows.append(combine(items, 0) / (max(len(items), 1) if kind == "mean" else 1))
            columns.append(torch.stack(rows))
    return torch.cat(columns, 1)


def copy_weights(bags):
    return {name: x.detach().clone().requires_grad_() for name, x in bags.weights.items()}


@pytest.mark.parametrize("batch", [{}, {"is_weighted": True, "is_variable": True}])
@pytest.mark.parametrize("optimizer", [None, jagged.SGD(1.0)])
def test_two_calls_give_the_gradients_of_pytorch(rng, optimizer, batch):
    bags = jt.nn.EmbeddingBags(SHAPES, optimizer=optimizer, **OPTIONS)
    before, batches = copy_weights(bags), [draw(rng, **batch), draw(rng, samples=3)]
    factors = [batches[0].weights.requires_grad_()] if batch else []
    pooled = torch.cat([bags(ids) for ids in batches])
    expected = torch.cat([pool_in_torch(before, ids, **OPTIONS) for ids in batches])
    torch.testing.assert_close(pooled, expected)
    upstream = torch.randn_like(pooled)
    wanted = torch.autograd.grad(expected, [*before.values(), *factors], upstream)
    pooled.backward(upstream)
    found = [
        before[name] - x if optimizer else x.grad.to_dense() for name, x in bags.weights.items()
    ]
    torch.testing.assert_close([*found, *(x.grad for x in factors)], list(wanted))
    assert optimizer or all(x.grad.is_sparse for x in bags.parameters())


def test_adam_is_sparse_adam_also_for_two_calls(rng):
    fused = jt.nn.EmbeddingBags(FEW, optimizer=jagged.Adam(0.05))
    plain = jt.nn.EmbeddingBags(FEW)
    plain.load_state_dict(fused.state_dict(), strict=False)
    optimizer = torch.optim.SparseAdam(plain.parameters(), 0.05)
    for _ in range(20):
        first, second = draw(rng, "abc"), draw(rng, "abc")
        for bags in fused, plain:
            (bags(first).sin().sum() + bags(second).square().sum()).backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(dict(fused.weights), dict(plain.weights), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("pooling", ["sum", "mean"])
@pytest.mark.parametrize(
    ("kind", "theirs"), {"sgd": "SGD", "adagrad": "ADAGRAD", "rowwise": "ROWWISE_ADAGRAD"}.items()
)
def test_200_steps_match_fbgemm(rng, kind, theirs, pooling):
    place = fbgemm.EmbeddingLocation.HOST, fbgemm.ComputeDevice.CPU
    peer = fbgemm.SplitTableBatchedEmbeddingBagsCodegen(
        [(*shape, *place) for shape in FEW.values()],
        feature_table_map=[0, 1, 2, 2],
        optimizer=fbgemm.OptimType[f"EXACT_{theirs}"],
        learning_rate=0.1,
        eps=1e-3,
        pooling_mode=fbgemm.PoolingMode[pooling.upper()],
    )
    bags = jt.nn.EmbeddingBags(FEW, pooling, OPTIMIZERS[kind](), features={"c": ["c", "x"]})
    for own, given in zip(peer.split_embedding_weights(), bags.weights.values(), strict=True):
        own.copy_(given)
    for _ in range(200):
        # FBGEMM's update of a weighted mean leaves the count out.
        ids, goal = draw(rng, "abcx", is_weighted=pooling == "sum"), torch.randn(5, 20)
        for pooled in bags(ids), peer(ids.values, ids.offsets, ids.weights):
            ((pooled - goal).square().sum() / 16).backward()
    found = list(bags.weights.values())
    torch.testing.assert_close(found, peer.split_embedding_weights(), rtol=1e-4, atol=1e-5)


def test_only_a_backward_pass_that_wants_the_weights_takes_a_step(rng):
    bags, ids = jt.nn.EmbeddingBags(FEW, optimizer=jagged.SGD()), draw(rng, "abc", is_weighted=True)
    before = copy_weights(bags)
    torch.autograd.grad(bags(ids).sum(), list(bags.parameters()))
    torch.nn.Sequential(bags).requires_grad_(False)
    assert not bags(ids).requires_grad

    class Fails(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, upstream: 1 / 0)

    bags.requires_grad_()
    early = Fails.apply(torch.ones(1, requires_grad=True))
    with pytest.raises(ZeroDivisionError):
        (early + bags(ids).sum()).backward()
    (bags(ids).sum() * 0).backward()
    torch.testing.assert_close(dict(bags.weights), before, rtol=0, atol=0)


def remapping(optimizer):
    tables = {
        "a": jagged.SortedTable(
            9, eviction_interval=3, threshold_filter="probabilistic", filter_parameter=0.5
        ),
        "b": jagged.HashedTable(12, eviction="lru", ttl=0),
    }
    return jt.nn.EmbeddingBags(FEW, optimizer=optimizer, tables=tables)


def run(bags, seeds, call=None):
    losses = []
    for seed in seeds:
        ids = draw(np.random.default_rng(seed), "abc")
        raw = torch.cat([ids["a"].values + seed * 5, ids["b"].values + seed * 3, ids["c"].values])
        bags.tables["b"].now = seed
        losses.append((call or bags)(ids.with_values(raw)).sin().sum())
        losses[-1].backward()
    return [loss.item() for loss in losses]


def test_a_restored_run_goes_on_bit_for_bit():
    bags, restored, file = remapping(jagged.Adam(0.1)), remapping(jagged.Adam(0.1)), io.BytesIO()
    run(bags, range(7))
    assert all(map(torch.is_tensor, bags.state_dict().values()))
    torch.save(bags.state_dict(), file)
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    twin = copy.deepcopy(bags)
    assert run(bags, range(7, 20)) == run(restored, range(7, 20)) == run(twin, range(7, 20))
    torch.testing.assert_close(bags.state_dict(), restored.state_dict(), rtol=0, atol=0)
    assert bags.tables["a"].table.statistics.evictions > 0


@pytest.mark.parametrize("optimizer", [None, jagged.Adagrad()])
def test_an_evicted_slot_starts_afresh(optimizer):
    bags = jt.nn.EmbeddingBags(
        {"a": (3, 4)}, optimizer=optimizer, tables={"a": jagged.SortedTable(3, "lru")}
    )
    bags(jt.KeyedJaggedTensor(["a"], [7, 8], [2]))
    with torch.no_grad():
        for part in bags.weights, *bags.state.values():
            part["a"].fill_(50)
    bags(jt.KeyedJaggedTensor(["a"], [8, 9], [2]))
    kept, fresh = bags.tables["a"].eval()(torch.tensor([8, 9]))
    assert bags.weights["a"][fresh].abs().max() < 1 < bags.weights["a"][kept].min()
    for part in bags.state.values():
        assert (part["a"][fresh].max(), part["a"][kept].min()) == (0, 50)


def test_a_step_outlasts_a_gradient_that_takes_over_its_upstream():
    bias = torch.nn.Parameter(torch.zeros(8))
    bias.register_post_accumulate_grad_hook(lambda own: own.grad.zero_() is None or None)
    shift, bags = bias.view(2, 4), jt.nn.EmbeddingBags({"a": (4, 4)}, optimizer=jt.nn.SGD(1.0))
    before = bags.weights["a"].detach().clone()
    ((bags(jt.KeyedJaggedTensor(["a"], [0, 1], [1, 1])) + shift) * 3).sum().backward()
    torch.testing.assert_close(bags.weights["a"][:2], before[:2] - 3)


def test_a_bad_id_is_named_and_changes_nothing():
    bags = remapping(jagged.SGD())
    before = copy.deepcopy(bags.state_dict())
    for is_training in True, False:
        with pytest.raises(
            IndexError, match="key 'c' has the id 10, but the table 'c' has 10 rows"
        ):
            bags.train(is_training)(jt.KeyedJaggedTensor(list("abc"), [50, 60, 10], [1, 1, 1]))
    torch.testing.assert_close(bags.state_dict(), before, rtol=0, atol=0)


def one_key(*bags, weights=None):
    rows = jt.from_list(bags)
    return jt.KeyedJaggedTensor(["a"], rows.values, rows.lengths, weights)


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("is_compiled", [False, True])
def test_reentrant_checkpoints_share_one_step(depth, is_compiled):
    bags = jt.nn.EmbeddingBags({"a": (2, 1)}, optimizer=jt.nn.Adagrad(1.0))
    bags.weights["a"].zero_()
    pool = torch.compile(bags, backend="aot_eager") if is_compiled else bags
    scale = torch.ones((), requires_grad=True)

    def call(scale, depth):
        if depth == 0:
            return pool(one_key([1])) * scale
        return torch.utils.checkpoint.checkpoint(call, scale, depth - 1, use_reentrant=True)

    failing = scale.clone()
    failing.register_hook(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call(failing, depth).backward()
    (call(scale, depth) + call(scale, depth) + call(scale, 0)).backward()
    assert bags.weights["a"].tolist() == [[0], [pytest.approx(-1)]]
    assert bags.state_dict()["steps"] == 1


def with_table(table, rows=4, **options):
    return jt.nn.EmbeddingBags(
        {"a": (rows, 8)}, "sum", jagged.Adagrad(), tables={"a": table}, **options
    )


@pytest.mark.parametrize("padding", [0, -1])
def test_padding_is_a_raw_id_that_no_table_learns(padding):
    bags = with_table(table := jagged.SortedTable(4), padding_id=padding)
    ids = one_key([padding, padding], [111, padding], [222, 222])
    for call in bags, compile_whole(bags), lambda ids: bags.eval()(ids), compile_whole(bags):
        pooled, rows = call(ids), bags.weights["a"][jagged.remap([111, 222], table)]
        torch.testing.assert_close(pooled, torch.stack([rows[0] * 0, rows[0], rows[1] * 2]))
    assert table.statistics.used == 2


def test_a_miss_with_no_slot_is_left_out():
    bags = with_table(jagged.HashedTable(4, fallback=False))
    torch.testing.assert_close(bags(one_key(list(range(8))))[0], bags.weights["a"].sum(0))


def test_a_table_that_would_lose_rows_is_refused():
    with pytest.raises(ValueError, match="has 4 rows, but its id table has the slots 0 to 9"):
        with_table(jagged.SortedTable(10))
    first, second = map(with_table, [jagged.SortedTable(4)] * 2)
    with pytest.raises(ValueError, match="needs inverse_indices"):
        first(jt.KeyedJaggedTensor(["a"], [5], [1], stride_per_key_per_rank=[[1]]))
    assert first.tables["a"].table.statistics.used == 0
    first(one_key([7]))
    for learns in True, False:
        second.tables.train(learns)
        with pytest.raises(ValueError, match="another EmbeddingBags updates"):
            second(one_key([7]))


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_activation_checkpointing_learns_once(is_reentrant):
    bags = with_table(jagged.SortedTable(4, eviction_interval=2))
    plain, x = copy.deepcopy(bags), torch.ones(8, requires_grad=True)

    def score(own, x):
        return (own(one_key([100, 200])) * x).sum()

    torch.utils.checkpoint.checkpoint(score, bags, x, use_reentrant=is_reentrant).backward()
    score(plain, x).backward()
    torch.testing.assert_close(bags.state_dict(), plain.state_dict())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_means_of_far_rows_with_and_without_weights(dtype):
    bags = jt.nn.EmbeddingBags(
        {"a": (70001, 8), "b": (2, 8)},
        {"b": "mean"},
        jagged.SGD(1.0),
        features={"b": ["a2"]},
        dtype=dtype,
    )
    for own in bags.weights.values():
        own.zero_()
    given = ["a", "a2"], [70000, 0, 1], [1, 2]
    weights = torch.full([3], 2, dtype=dtype)
    (
        bags(jt.KeyedJaggedTensor(*given)) + bags(jt.KeyedJaggedTensor(*given, weights))
    ).sum().backward()
    assert (bags.weights["a"][-1, 0], bags.weights["b"][0, 0]) == (-3, -1.5)


def test_an_id_that_turns_bad_before_the_backward_pass_changes_nothing():
    bags = jt.nn.EmbeddingBags(FEW, optimizer=jagged.Adam())
    before, ids = (
        copy.deepcopy(bags.state_dict()),
        jt.KeyedJaggedTensor(list("abc"), [1] * 3, [1] * 3),
    )
    loss = bags(ids).sum()
    ids.values.numpy()[1] = 99
    with pytest.raises(IndexError):
        loss.backward()
    torch.testing.assert_close(bags.state_dict(), before, rtol=0, atol=0)


def test_the_state_of_a_table_keeps_its_sizes():
    table = jt.nn.Table(jagged.SortedTable(9))
    before = [x.shape for x in table.state_dict().values()]
    table(torch.arange(1000))
    assert [x.shape for x in table.state_dict().values()] == before


def test_a_state_of_other_tables_is_refused():
    table = jt.nn.Table(jagged.SortedTable(5))
    slots = table(torch.tensor([70, 80, 70])).tolist()
    assert slots[0] == slots[2] != slots[1]
    for other in jagged.SortedTable(6), jagged.SortedTable(5, "lru"), jagged.HashedTable(5):
        with pytest.raises(RuntimeError, match="left as it was"):
            table.load_state_dict(jt.nn.Table(other).state_dict())
    assert table.eval()(jt.from_list([[80], [90]])).to_list() == [[slots[1]], [4]]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_training_step_is_one_graph(backend):
    eager = remapping(jagged.RowwiseAdagrad(0.1))
    bags, extra = copy.deepcopy(eager), draw(np.random.default_rng(0), "abc")

    def twice(own):
        return lambda ids: own(ids) * 2 + own(extra)

    expected = run(eager, range(6), twice(eager))
    found = run(bags, range(6), compile_whole(twice(bags), backend))
    assert found == pytest.approx(expected, rel=1e-5)
    torch.testing.assert_close(bags.state_dict(), eager.state_dict())


def test_a_table_trains_in_compiled_code():
    table = jt.nn.Table(jagged.SortedTable(5))
    compiled = compile_whole(lambda ids: (table(ids), table(ids + 1)))
    assert sorted(torch.cat(compiled(torch.tensor([70, 80]))).tolist()) == [0, 1, 2, 3]
    assert table.table.statistics.used == 4


@pytest.mark.parametrize("optimizer", [None, jagged.Adagrad()])
def test_a_model_exports_with_its_tables(rng, optimizer):
    bags, ids, file = remapping(optimizer), draw(rng, "abc"), io.BytesIO()
    run(bags, range(4))
    torch.export.save(torch.export.export(bags.eval(), (ids,)), file)
    torch.testing.assert_close(
        torch.export.load(io.BytesIO(file.getvalue())).module()(ids), bags(ids)
    )


def test_the_state_stays_wide_when_the_weights_narrow(rng):
    bags = jt.nn.EmbeddingBags(FEW, optimizer=jagged.Adagrad()).bfloat16()
    bags(draw(rng, "abc")).sum().backward()
    assert (bags.weights["a"].dtype, bags.state["sum"]["a"].dtype) == (
        torch.bfloat16,
        torch.float32,
    )
    before = bags.state["sum"]["a"].clone()
    assert before.any()
    assert torch.equal(bags.type(torch.float32).state["sum"]["a"], before)


@pytest.mark.parametrize("bits", [8, 4])
def test_quantized_rows_are_fbgemms_byte_for_byte(bits):
    torch.manual_seed(0)
    weights = torch.randn(3000, 32) * 10.0 ** torch.randint(-7, 4, (3000, 1))
    weights[0] = 0.3
    ops = torch.ops.fbgemm
    theirs = (
        ops.FloatToFused8BitRowwiseQuantized(weights)
        if bits == 8
        else ops.FloatToFusedNBitRowwiseQuantizedSBHalf(weights, 4)
    )
    rows, ids = jt.quantize_rows(weights, bits), jt.from_list([[5, 7], [], [0]])
    assert torch.equal(rows.data, theirs)
    pool = getattr(
        torch.ops.quantized, f"embedding_bag_{'byte' if bits == 8 else '4bit'}_rowwise_offsets"
    )
    expected = pool(theirs, ids.values, ids.offsets, include_last_offset=True)
    found = compile_whole(lambda rows, ids: jt.reduce(jt.embed(rows, ids)))(rows, ids)
    torch.testing.assert_close(found, expected)


def test_the_function_has_dense_gradients_eagerly_jitted_and_compiled(rng):
    weights = {name: torch.randn(shape, requires_grad=True) for name, shape in SHAPES.items()}
    ids, inputs = draw(rng), list(weights.values())
    expected = pool_in_torch(weights, ids, **OPTIONS)
    wanted = torch.autograd.grad(expected.sin().sum(), inputs)

    def pool(weights, ids):
        return jt.embed_bags(weights, ids, **OPTIONS)

    for way in pool, jt.jit(pool), compile_whole(pool):
        torch.testing.assert_close(pooled := way(weights, ids), expected)
        torch.testing.assert_close(torch.autograd.grad(pooled.sin().sum(), inputs), wanted)


@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_a_step_in_the_backward_pass_waits_for_the_gradient_of_the_weights(is_checkpointed):
    bags, weights = jt.nn.EmbeddingBags({"a": (3, 4)}), torch.ones(2, requires_grad=True)
    torch.nn.init.ones_(bags.weights["a"])
    _apply_optimizer_in_backward(torch.optim.SGD, bags.parameters(), {"lr": 0.25})
    ids = jt.KeyedJaggedTensor(["a"], torch.tensor([0, 1]), torch.tensor([1, 1]), weights)
    pooled = checkpoint(lambda: bags(ids), use_reentrant=False) if is_checkpointed else bags(ids)
    pooled.sum().backward()
    assert weights.grad.tolist() == [4, 4]
    assert bags.weights["a"][:, 0].tolist() == [0.75, 0.75, 1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (jagged.SGD(), jagged.Adam()),
        (jagged.Adagrad(), jagged.RowwiseAdagrad()),
        (jagged.SGD(), None),
        (None, jagged.SGD()),
    ],
)
def test_the_class_of_the_optimizer_cannot_change(first, second):
    bags = jt.nn.EmbeddingBags(FEW, optimizer=first)
    with pytest.raises(TypeError, match="optimizer cannot change from"):
        bags.optimizer = second
    assert bags.optimizer is first


def test_an_optimizer_of_the_same_class_takes_over():
    bags = jt.nn.EmbeddingBags({"a": (2, 1)}, optimizer=jagged.SGD(1.0))
    bags.weights["a"].zero_()
    bags.optimizer = jagged.SGD(0.5)
    bags(jt.KeyedJaggedTensor(["a"], torch.tensor([1]), torch.tensor([1]))).sum().backward()
    assert bags.weights["a"].tolist() == [[0], [-0.5]]
