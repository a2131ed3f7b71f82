"""Our tables as TorchRec's managed collision modules."""

import copy
import functools
import time

import jagged
import jagged.torch as jt
import jagged.torchrec as ours
import pytest
import torch
import torchrec
from recommender import SLOTS, Inserting, Recommender, batch, train
from test_table_threads import SIZE, assert_sees_whole_updates
from torch_checks import compile_whole
from torchrec.modules import hash_mc_modules as hash_mc
from torchrec.modules import mc_modules as mc
from torchrec.modules.hash_mc_evictions import HashZchEvictionConfig, HashZchEvictionPolicyName

CPU = torch.device("cpu")
POLICIES = {
    "lfu": mc.LFU_EvictionPolicy(),
    "lru": mc.LRU_EvictionPolicy(2.0, mc.average_threshold_filter),
    "distance": mc.DistanceLFU_EvictionPolicy(
        1.0, functools.partial(mc.dynamic_threshold_filter, threshold_skew_multiplier=0.5)
    ),
    "random": mc.LFU_EvictionPolicy(lambda n: mc.probabilistic_threshold_filter(n, 0.4)),
}


def sorted_module(library, policy="lfu", device=CPU, interval=2):
    return library.MCHManagedCollisionModule(SLOTS, device, POLICIES[policy], interval)


def hashed_module(library, device=CPU, **options):
    return library.HashZchManagedCollisionModule(SLOTS, device, 4, 6, **options)


def evicting(policy, **ttl):
    config = HashZchEvictionConfig(["a", "b"], **ttl)
    return {"eviction_policy_name": HashZchEvictionPolicyName[policy], "eviction_config": config}


def call(module, ids, lengths=None, name="table", counts=None):
    lengths = torch.tensor([1] * len(ids) if lengths is None else lengths)
    return module({name: torchrec.JaggedTensor(torch.as_tensor(ids), counts, lengths)})[name]


def slots(module, ids, **options):
    return call(module, ids, **options).values().tolist()


def state_of(module):
    return {name: tensor.tolist() for name, tensor in module.state_dict().items()}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_model_trains_with_the_same_losses(policy):
    models = [Recommender(functools.partial(sorted_module, m, policy)) for m in (ours, mc)]
    assert train(models[0], range(30)) == train(models[1], range(30))
    assert state_of(models[0]) == state_of(models[1])


@pytest.mark.parametrize(("source", "target"), [(mc, ours), (ours, mc)], ids=["in", "out"])
def test_training_resumes_from_a_checkpoint_of_the_other(source, target):
    def build(library):
        return Recommender(functools.partial(sorted_module, library, "distance"))

    trained, resumed, reference = build(source), build(target), build(mc)
    train(trained, range(10))
    if target is ours:
        # In use, and in the middle of an eviction interval.
        train(resumed, range(50, 55))
    for model in (resumed, reference):
        model.load_state_dict(trained.state_dict())
    assert train(resumed, range(10, 20)) == train(reference, range(10, 20))


def test_evictions_pile_up_and_open_slots_fall():
    modules = [sorted_module(library, "lru", interval=1) for library in (ours, mc)]
    for seed in range(12):
        ids = batch(7 * seed)[0].values()
        assert slots(modules[0], ids) == slots(modules[1], ids)
        assert modules[0].open_slots() == modules[1].open_slots()
        if seed % 3 != 1:
            assert modules[0].evict().tolist() == modules[1].evict().tolist()
            assert modules[0].evict() is None


def test_a_refused_checkpoint_leaves_the_module_as_it_was():
    module = sorted_module(ours, interval=1)
    before, state = slots(module, [5, 6, 7]), state_of(module)
    damaged = copy.deepcopy(module.state_dict())
    damaged["_mch_remapped_ids_mapping"][:2] = 0
    with pytest.raises(ValueError, match="each slot from 0 to 47 exactly once"):
        module.load_state_dict(damaged)
    assert (state_of(module), slots(module.eval(), [5, 6, 7])) == (state, before)


def test_the_table_follows_the_buffers():
    trained, module = sorted_module(mc, interval=1), sorted_module(ours).eval()
    expected = slots(trained, [5, 6, 7])
    assert slots(module, [5, 6, 7]) == [SLOTS - 1] * 3
    for name, tensor in module.state_dict().items():
        tensor.copy_(trained.state_dict()[name])
    assert slots(module, [5, 6, 7]) == expected

    lazy = sorted_module(ours, device=torch.device("meta")).to_empty(device=CPU).eval()
    lazy.load_state_dict(trained.state_dict())
    assert slots(lazy, [5, 6, 7]) == expected


@pytest.mark.parametrize("build", [sorted_module, hashed_module])
def test_copies_go_their_own_way(build):
    module = build(ours)
    slots(module, [5, 6, 7])
    state, result = state_of(module), slots(copy.deepcopy(module), [6, 8])
    assert state_of(module) == state
    assert result == slots(module, [6, 8])


@pytest.mark.parametrize("build", [sorted_module, hashed_module])
def test_a_compiled_lookup_sees_later_training(build):
    module, ids = build(ours), torch.arange(40)
    feature = torchrec.JaggedTensor(ids, lengths=torch.tensor([40]))
    lookup = compile_whole(lambda: module({"t": feature})["t"].values())
    module.eval()
    before = lookup().tolist()
    trained = [slots(module.train(), ids) for _ in range(2)][-1]
    module.eval()
    assert lookup().tolist() == trained != before


def test_a_hashed_model_trains_with_the_same_losses():
    def theirs(device):
        return Inserting(SLOTS, device, 4, 6)

    models = [Recommender(make) for make in (functools.partial(hashed_module, ours), theirs)]
    assert train(models[0], range(8)) == train(models[1], range(8))
    assert state_of(models[0]) == state_of(models[1])


@pytest.mark.parametrize(
    "options",
    [
        {"input_hash_size": 400},
        {"opt_in_prob": 50, "percent_reserved_slots": 20},
        {"disable_fallback": True},
        {"disable_fallback": True, "no_bag": True},
        evicting("LRU_EVICTION", single_ttl=3),
    ],
    ids=lambda options: " ".join(options),
)
def test_hashed_checkpoints_load_both_ways(options):
    trained, theirs, used = (hashed_module(m, **options) for m in (ours, hash_mc, ours))
    slots(trained, range(0, 400, 7)[:40])
    slots(used, [1, 2, 3])
    theirs.load_state_dict(trained.state_dict())
    used.load_state_dict(theirs.state_dict())
    theirs.reset_inference_mode()
    results = [call(module.eval(), range(400)) for module in (trained, theirs, used)]
    lists = [(result.values().tolist(), result.lengths().tolist()) for result in results]
    assert lists[0] == lists[1] == lists[2]
    assert 10 < (trained._hash_zch_identities >= 0).sum() <= 40


@pytest.mark.parametrize("id_range", [0, 400])
def test_uneven_shards_place_ids_as_the_whole_table_does(id_range):
    whole, ids = hashed_module(ours, input_hash_size=id_range), torch.arange(0, 400, 13)
    expected = call(whole, ids).values()
    for bounds in ((0, 12), (12, SLOTS)):
        shard = whole.rebuild_with_output_id_range(bounds, [0, 12, SLOTS])
        is_own = (bounds[0] <= expected) & (expected < bounds[1])
        assert slots(shard, ids[is_own]) == expected[is_own].tolist()


def test_each_feature_has_its_own_time_to_live(monkeypatch):
    options = evicting("PER_FEATURE_TTL_EVICTION", per_feature_ttl=[1, 50])
    module = ours.HashZchManagedCollisionModule(2, CPU, 1, **options)
    brief, lasting = slots(module, [10, 20], counts=torch.tensor([1, 1]))
    assert module.evict() is None
    later = time.time() + 10 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert slots(module, [30, 20], counts=torch.tensor([1, 1])) == [brief, lasting]
    assert module.evict().tolist() == [brief]


def test_misses_shorten_their_own_rows_and_a_readonly_feature_stores_nothing():
    module = hashed_module(ours, disable_fallback=True)
    known = slots(module, [13, 25])
    result = call(module, [13, 9, 25], [2, 0, 1], name="table_readonly")
    assert (result.values().tolist(), result.lengths().tolist()) == (known, [1, 0, 1])


def test_what_is_not_supported_is_named():
    with pytest.raises(ValueError, match="track_id_freq"):
        hashed_module(ours, track_id_freq=True)
    with pytest.raises(ValueError, match="has 2 buckets, but the module 4"):
        hashed_module(ours).load_state_dict(
            hash_mc.HashZchManagedCollisionModule(SLOTS, CPU, 2).state_dict()
        )
    with pytest.raises(TypeError, match="LFU, LRU or DistanceLFU"):
        ours.MCHManagedCollisionModule(4, CPU, type("Own", (mc.LFU_EvictionPolicy,), {})(), 1)


def test_plain_ops_read_the_table_of_a_module():
    module = sorted_module(ours, interval=1)
    expected = slots(module, [5, 6, 7])
    assert jagged.remap(torch.tensor([5, 6, 7]), module.table).tolist() == expected


def test_a_compiled_lookup_sees_a_checkpoint_that_is_loaded_in_place():
    arguments = 4, CPU, mc.LFU_EvictionPolicy(), 1
    source = mc.MCHManagedCollisionModule(*arguments)
    target = ours.MCHManagedCollisionModule(*arguments).eval()
    batch = {"f": torchrec.JaggedTensor(torch.tensor([30, 10]), lengths=torch.tensor([2]))}
    compiled = compile_whole(target)
    assert compiled(batch)["f"].values().tolist() == [3, 3]
    expected = source(batch)["f"].values().tolist()
    # As torch.distributed.checkpoint does.
    for name, buffer in target.state_dict().items():
        buffer.copy_(source.state_dict()[name])
    assert compiled(batch)["f"].values().tolist() == expected != [3, 3]


IDS, EXPIRY = "_hash_zch_identities", "_hash_zch_metadata"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: {**state, IDS: state[IDS].roll(SLOTS // 2)}, "cannot have been inserted"),
        (lambda state: {**state, IDS: state[IDS].clamp(min=0) * 0}, "id 0 "),
        (lambda state: {**state, IDS: state[IDS].float()}, "must be int64"),
        (lambda state: {**state, EXPIRY: state[EXPIRY][1:]}, "must be int32 of shape"),
        (lambda state: {IDS: state[IDS]}, f"has no {EXPIRY}"),
    ],
)
def test_a_refused_checkpoint_leaves_the_hashed_module_as_it_was(damage, message):
    options = evicting("LRU_EVICTION", single_ttl=3)
    source, module = hashed_module(ours, **options), hashed_module(ours, **options)
    slots(source, range(20))
    slots(module, [100, 101])
    before = state_of(module)
    with pytest.raises(ValueError, match=message):
        module.load_state_dict(damage(source.state_dict()))
    assert state_of(module) == before
    module.reset_inference_mode()
    module.load_state_dict(source.state_dict())
    assert slots(module, range(20)) == slots(source.eval(), range(20))


def test_a_long_update_reaches_the_buffers(monkeypatch):
    short, long = hashed_module(ours), hashed_module(ours)
    expected = slots(short, range(20))
    monkeypatch.setattr(jagged.HashedTable, "_takes_long", lambda *_: True)
    assert (slots(long, range(20)), state_of(long)) == (expected, state_of(short))


def test_the_lookup_for_cuda_graphs_gives_the_same_slots(monkeypatch):
    module = sorted_module(ours, interval=1)
    slots(module, [5, 6, 7])
    ids = [7, 4, 5, 2**63 - 1]
    expected = slots(module.eval(), ids)
    for source in (ours._sorted_lookup, ours._sorted_module):
        monkeypatch.setattr(source, "is_captured", lambda _: True)
    assert slots(module, ids) == expected


def test_lookups_of_pytorch_see_all_of_an_update_or_none():
    table = jagged.HashedTable(SIZE, fallback=False)
    assert_sees_whole_updates(table.update, lambda ids: jt.remap(torch.tensor(ids), table))
    module = ours.HashZchManagedCollisionModule(SIZE, CPU, 1, disable_fallback=True)

    def look_up(ids):
        return call(module, ids, name="table_readonly").lengths() - 1

    assert_sees_whole_updates(lambda ids: call(module, ids, [len(ids)]), look_up)
