"""TorchRec's jagged and keyed tensors as ours, and back."""

import pickle

import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
import torchrec
from jagged.torchrec import from_torchrec, to_torchrec
from torch_checks import compile_whole, floats

IDS = torch.tensor([10, 11, 12, 20, 21, 22])
LENGTHS = torch.tensor([2, 1, 1, 0, 2], dtype=torch.int32)
INVERSE = torch.tensor([[0, 1, 0, 0], [2, 0, 1, 2]])


def variable(weights=None, inverse=(["a", "b"], INVERSE)):
    return torchrec.KeyedJaggedTensor(
        ["a", "b"],
        IDS,
        weights,
        LENGTHS,
        stride_per_key_per_rank=[[2], [3]],
        inverse_indices=inverse,
    )


def test_a_jagged_tensor_is_shared_both_ways():
    values, weights, offsets = floats(3, 2).float(), floats(3), torch.tensor([0, 2, 2, 3])
    x = from_torchrec(torchrec.JaggedTensor(values, weights, offsets=offsets))
    back = to_torchrec(x)
    assert back.values() is values
    assert back.weights() is weights
    assert back.offsets() is offsets
    assert torch.equal(jt.to_dense(x, 2), back.to_padded_dense(2))
    assert pickle.loads(pickle.dumps(x)).weights.tolist() == weights.tolist()


def test_a_variable_batch_is_shared_both_ways():
    weights = floats(6)
    back = to_torchrec(k := from_torchrec(variable(weights)))
    assert k.expand()["b"].to_list() == [[21, 22], [20], [], [21, 22]]
    assert back.values() is IDS
    assert back.weights() is weights
    assert back.inverse_indices()[1] is INVERSE
    assert (back.keys(), back.stride(), back.lengths().tolist()) == (
        ["a", "b"],
        4,
        LENGTHS.tolist(),
    )
    assert back.stride_per_key_per_rank() == [[2], [3]]
    assert back["b"].values().tolist() == [20, 21, 22]


def test_inverse_indices_are_matched_by_name():
    k = from_torchrec(variable(inverse=(["b", "other", "a"], INVERSE[[1, 1, 0]])))
    assert k.inverse_indices.tolist() == INVERSE.tolist()
    with pytest.raises(ValueError, match="no row for 'b'"):
        from_torchrec(variable(inverse=(["a", "c"], INVERSE)))


def test_pooling_and_its_gradients_are_those_of_an_embedding_bag_collection():
    configs = [torchrec.EmbeddingBagConfig(30, 4, name=n, feature_names=[n]) for n in "ab"]
    bags = torchrec.EmbeddingBagCollection(configs, is_weighted=True)
    tables = {name: bag.weight for name, bag in bags.embedding_bags.items()}
    weights = torch.rand(6, requires_grad=True)
    pool = jt.jit(lambda k, tables: jagged.reduce(jagged.embed(tables, k)))
    results = pool(from_torchrec(variable(weights)), tables), bags(variable(weights)).values()
    ours, theirs = (
        [y.flatten(1), *torch.autograd.grad(y.square().sum(), [weights, *tables.values()])]
        for y in results
    )
    torch.testing.assert_close(ours, theirs)


def test_the_plain_ops_and_tensors_serve_too():
    table = jagged.SortedTable(8)
    table.update(k := from_torchrec(variable()))
    slots = to_torchrec(jagged.remap(k, table))
    assert slots.values().tolist() == jagged.remap(IDS, table).tolist()
    assert slots.inverse_indices()[1].data_ptr() == INVERSE.data_ptr()

    values = np.arange(6)
    window = to_torchrec(jagged.from_offsets(values, [2, 3, 5]), weights=np.arange(6.0))
    assert (window.offsets().tolist(), window.weights().tolist()) == ([0, 1, 3], [2, 3, 4])
    assert np.shares_memory(window.values().numpy(), values)


def test_empty_tensors():
    assert from_torchrec(torchrec.JaggedTensor.empty()).to_list() == []
    assert to_torchrec(from_torchrec(torchrec.KeyedJaggedTensor.empty())).keys() == []


def test_conversions_compile():
    def doubled(kjt):
        k = from_torchrec(kjt)
        return to_torchrec(k.with_values(k.values * 2)).values(), jt.to_dense(k["b"], 2)

    kjt = torchrec.KeyedJaggedTensor(["a", "b"], IDS, lengths=torch.tensor([2, 1, 0, 3]))
    values, dense = compile_whole(doubled)(kjt)
    assert (values.tolist(), dense.tolist()) == ((IDS * 2).tolist(), [[0, 0], [20, 21]])


def test_a_pytree_remembers_that_there_were_weights():
    theirs = torchrec.JaggedTensor(torch.ones(3), torch.ones(3), torch.tensor([2, 1]))
    x = from_torchrec(theirs) * 2

    def copy_tree(x):
        return torch.utils._pytree.tree_map(torch.clone, x)

    for copied in copy_tree(x), torch.compile(copy_tree, backend="eager", fullgraph=True)(x):
        with pytest.raises(ValueError, match="weights"):
            jt.reduce(copied)


def test_weights_outlast_a_move_and_a_copy():
    weights = torch.tensor([0.5, 2.0])
    x = from_torchrec(torchrec.JaggedTensor(torch.tensor([4, 5]), weights, torch.tensor([2])))
    for moved in (x.to("cpu", torch.int32), x.detach(), x.clone()):
        assert torch.equal(to_torchrec(moved).weights(), weights)


def test_an_activation_in_place_takes_converted_rows():
    x = from_torchrec(torchrec.JaggedTensor(torch.tensor([-1.0, 2]), lengths=torch.tensor([2])))
    assert torch.nn.ReLU(inplace=True)(x).to_list() == [[0, 2]]
