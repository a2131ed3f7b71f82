"""Our collections of embeddings beside TorchRec's: alone, traced, and sharded over two ranks."""

import functools

import bag_models
import jagged.torchrec as ours
import numpy as np
import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
import torchrec
from torchrec.distributed import DistributedModelParallel, sharding_plan
from torchrec.distributed.planner import EmbeddingShardingPlanner, Topology
from torchrec.distributed.types import ShardingPlan
from torchrec.fx import symbolic_trace
from torchrec.modules import mc_modules
from torchrec.modules.mc_embedding_modules import ManagedCollisionEmbeddingBagCollection
from torchrec.optim.apply_optimizer_in_backward import apply_optimizer_in_backward
from torchrec.optim.rowwise_adagrad import RowWiseAdagrad

KEYS = list("xyzw")


def bag_configs():
    config, mean = torchrec.EmbeddingBagConfig, torchrec.PoolingType.MEAN
    return [
        config(9, 4, "a", feature_names=["x", "y"]),
        config(12, 8, "b", feature_names=["z"], pooling=mean),
        config(10, 4, "c", feature_names=["w"]),
    ]


def sequence_configs():
    config = torchrec.EmbeddingConfig
    return [config(9, 4, "s", feature_names=["x"]), config(12, 4, "t", feature_names=["z", "w"])]


def draw(seed, **options):
    return ours.to_torchrec(bag_models.draw_keyed(np.random.default_rng(seed), KEYS, 9, **options))


def twins(name, make_configs, **options):
    models = [getattr(own, name)(make_configs(), **options) for own in (ours, torchrec)]
    models[0].load_state_dict(models[1].state_dict())
    models[1].load_state_dict(models[0].state_dict())
    return models


def assert_same_gradients(models):
    torch.testing.assert_close(*[{n: x.grad for n, x in own.named_parameters()} for own in models])


@pytest.mark.parametrize("batch", [{}, {"is_weighted": True}, {"is_variable": True}])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_bags_are_torchrecs(batch, is_weighted):
    def configs():
        own = bag_configs()
        # It has no weighted mean, and names a key that two tables read after each.
        own[1].pooling = torchrec.PoolingType.SUM if is_weighted else own[1].pooling
        own[2].feature_names.append("x")
        return own

    models = twins("EmbeddingBagCollection", configs, is_weighted=is_weighted)
    features = draw(0, **{**batch, "is_weighted": is_weighted or "is_weighted" in batch})
    found, expected = (model(features) for model in models)
    assert (found.keys(), found.length_per_key()) == (expected.keys(), expected.length_per_key())
    torch.testing.assert_close(found.values(), expected.values())
    (found.values().sin().sum() + expected.values().sin().sum()).backward()
    assert_same_gradients(models)


@pytest.mark.parametrize(
    "wrap", [lambda model: model, symbolic_trace, functools.partial(torch.compile, backend="eager")]
)
def test_only_a_key_that_is_read_needs_inverse_indices(wrap):
    def configs():
        return [torchrec.EmbeddingBagConfig(9, 4, "a", feature_names=["z", "x"])]

    def batch(names):
        return torchrec.KeyedJaggedTensor(
            list("xyz"),
            torch.arange(7),
            weights,
            torch.tensor([2, 1, 1, 0, 1, 2]),
            stride_per_key_per_rank=[[2], [1], [3]],
            inverse_indices=(names, torch.tensor([[2, 0, 1, 2], [1, 1, 0, 0]])),
        )

    weights = torch.linspace(1, 2, 7, requires_grad=True)
    models = twins("EmbeddingBagCollection", configs, is_weighted=True)
    results = [model(batch(["z", "x"])).values() for model in (wrap(models[0]), models[1])]
    torch.testing.assert_close(*results)
    gradients = [
        torch.autograd.grad(x.sin().sum(), [weights, *model.parameters()])
        for x, model in zip(results, models, strict=True)
    ]
    torch.testing.assert_close(*gradients)
    with pytest.raises(ValueError, match="no row for 'x'"):
        models[0](batch(["z", "y"]))


@pytest.mark.parametrize(
    "edit",
    [
        lambda inner: setattr(inner, "padding_idx", 1),
        lambda inner: setattr(inner, "max_norm", 0.01),
        lambda inner: setattr(inner, "mode", "max"),
        lambda inner: inner.register_forward_hook(lambda module, given, result: result * 2),
    ],
)
@pytest.mark.parametrize("is_pooled", [True, False])
def test_an_edited_inner_module_takes_effect(edit, is_pooled):
    name = "EmbeddingBagCollection" if is_pooled else "EmbeddingCollection"
    models, results = twins(name, bag_configs if is_pooled else sequence_configs), []
    for model in models:
        for inner in (model.embedding_bags if is_pooled else model.embeddings).values():
            edit(inner)
        found = model(draw(0))
        results.append(found.values() if is_pooled else found["x"].values())
        results[-1].sum().backward()
    torch.testing.assert_close(*results)
    assert_same_gradients(models)


@pytest.mark.parametrize("weights", [torch.ones(9, 8), torch.ones(9, 4, dtype=torch.float64)])
def test_a_table_that_is_replaced_by_one_of_another_kind(weights):
    def configs():
        return [torchrec.EmbeddingBagConfig(5, 4, key, feature_names=[key]) for key in "ab"]

    ids, lengths = torch.tensor([1, 7, 2]), torch.tensor([2, 1])
    features, results = torchrec.KeyedJaggedTensor(["a", "b"], ids, lengths=lengths), []
    for model in twins("EmbeddingBagCollection", configs):
        model.embedding_bags["a"].weight = torch.nn.Parameter(weights)
        results.append(model(features).values())
    torch.testing.assert_close(*results)


def test_sequences_are_torchrecs():
    models = twins("EmbeddingCollection", sequence_configs, need_indices=True)
    results = [
        {key: [x.values(), x.lengths(), x.weights()] for key, x in model(draw(0)).items()}
        for model in [*models, symbolic_trace(models[0])]
    ]
    torch.testing.assert_close(results[::2], [results[1]] * 2)
    sum(x.sin().sum() for own in results[:2] for x, *_ in own.values()).backward()
    assert_same_gradients(models)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(torch.optim.SGD, {}), (torch.optim.SGD, {"momentum": 0.5}), (torch.optim.Adagrad, {})],
)
def test_an_optimizer_in_the_backward_pass_takes_the_same_steps(kind, options):
    models = twins("EmbeddingBagCollection", bag_configs)
    for model in models:
        apply_optimizer_in_backward(kind, model.parameters(), {"lr": 0.1, **options})
        for seed in range(4):
            model(draw(seed)).values().sin().sum().backward()
    torch.testing.assert_close(*[model.state_dict() for model in models])


@pytest.mark.parametrize("is_hashed", [False, True])
def test_remapped_bags_are_traced_by_torchrec_fx(is_hashed):
    def collide(size):
        if is_hashed:
            return ours.HashZchManagedCollisionModule(size, torch.device("cpu"), 1)
        return ours.MCHManagedCollisionModule(
            size, torch.device("cpu"), mc_modules.LFU_EvictionPolicy(), 1
        )

    configs = bag_configs()
    modules = {config.name: collide(config.num_embeddings) for config in configs}
    model = ManagedCollisionEmbeddingBagCollection(
        ours.EmbeddingBagCollection(configs),
        mc_modules.ManagedCollisionCollection(modules, configs),
    )
    model(draw(0))
    traced = symbolic_trace(model.eval())
    torch.testing.assert_close(traced(draw(1))[0].values(), model(draw(1))[0].values())


class Model(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.bags = ours.EmbeddingBagCollection(bag_configs(), device=torch.device(device))
        self.items = ours.EmbeddingCollection(sequence_configs(), device=torch.device(device))
        apply_optimizer_in_backward(RowWiseAdagrad, self.parameters(), {"lr": 0.1, "eps": 1e-3})

    def forward(self, features):
        items = sum(x.values().cos().sum() for x in self.items(features).values())
        return (self.bags(features).values().sin().sum() + items) / features.stride()


def shard(ranks):
    model, sharders = (
        Model("meta"),
        [ours.EmbeddingBagCollectionSharder(), ours.EmbeddingCollectionSharder()],
    )
    if ranks == 1:
        planner = EmbeddingShardingPlanner(Topology(1, "cpu"))
        plan = planner.plan(model, sharders)
    else:
        by_rows, whole = sharding_plan.row_wise(compute_kernel="fused"), sharding_plan.table_wise
        ways = {
            "bags": {"a": by_rows, "b": by_rows, "c": whole(1)},
            "items": {"s": whole(0), "t": by_rows},
        }
        plan = ShardingPlan(
            {
                name: sharding_plan.construct_module_sharding_plan(
                    getattr(model, name), own, sharder, 2, 2, "cpu"
                )
                for (name, own), sharder in zip(ways.items(), sharders, strict=True)
            }
        )
    return DistributedModelParallel(model, device=torch.device("cpu"), plan=plan, sharders=sharders)


def train(model, seeds, rank=0, ranks=1):
    losses = []
    for seed in seeds:
        samples = torch.arange(6).chunk(ranks)[rank]
        loss = model(ours.to_torchrec(ours.from_torchrec(draw(seed, samples=6))[samples]))
        loss.backward()
        losses.append(loss.detach() / ranks)
    return torch.stack(losses)


def run_rank(rank, ranks, folder):
    """Two ranks start from the whole model's weights, and one goes on from their checkpoint."""
    from fbgemm_gpu.split_table_batched_embeddings_ops_training import (
        SplitTableBatchedEmbeddingBagsCodegen,
    )

    # Only our kernels can do the work.
    del SplitTableBatchedEmbeddingBagsCodegen.forward
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/{ranks}", rank=rank, world_size=ranks)
    torch.manual_seed(0)
    whole, model = Model("cpu"), shard(ranks)
    state = {"model": model.state_dict(), "optimizer": model.fused_optimizer.state_dict()}
    if ranks == 2:
        checkpoint.save(whole.state_dict(), checkpoint_id=folder / "start")
        checkpoint.load(state["model"], checkpoint_id=folder / "start")
    else:
        checkpoint.load(state, checkpoint_id=folder / "later")
    seeds = range(6) if ranks == 2 else range(6, 12)
    dist.all_reduce(losses := train(model, seeds, rank, ranks))
    torch.testing.assert_close(losses, train(whole, range(seeds.stop))[-6:])
    checkpoint.save(state, checkpoint_id=folder / ("later" if ranks == 2 else "last"))
    dist.destroy_process_group()


def test_two_ranks_give_the_losses_of_one_and_restore_on_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # The ranks then share one import of TorchRec.
    torch.multiprocessing.set_forkserver_preload(["jagged.torchrec"])
    for ranks in 2, 1:
        torch.multiprocessing.start_processes(
            run_rank, (ranks, tmp_path), ranks, start_method="forkserver"
        )
