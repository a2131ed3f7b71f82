"""The fake rule against real results, for random indices and pipelines."""

import functools

import jagged
import jagged.torch as jt
import nested
import pytest
import torch
from indices import dense_pattern, jagged_pattern, random_index
from pipelines import VOCABULARY, Pipeline, for_jagged
from reference import Jagged
from samples import Kind, random_kind, seeds, tensor
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch_checks import Calls, as_lists, check_fake_rule, compile_whole


def check(function, plain, *arguments):
    try:
        expected = as_lists(plain(*arguments))
    except (IndexError, ValueError) as error:
        with pytest.raises(type(error)):
            function(*arguments)
        return
    with Calls() as calls:
        assert as_lists(function(*arguments)) == expected
    for op, inputs in calls.seen:
        check_fake_rule(op, *inputs)


@pytest.mark.parametrize("seed", seeds(8))
def test_indices(rng, seed):
    kind = random_kind(rng, dtype="int64")
    rank = 1 + kind.depth + len(kind.inner)
    pattern = jagged_pattern(rng, kind.depth, rank) if seed % 2 else dense_pattern(rng, 3)
    options = {"capacity": 400} if seed % 4 > 1 else {}
    print(kind, pattern, options)
    for _ in range(4):
        x, lists = kind.draw(rng, rows=int(rng.integers(2, 6)))
        if not seed % 2:
            x = lists = rng.integers(99, size=rng.integers(2, 5, 3))
        index = random_index(rng, pattern, lists)
        index = tuple(tensor(item) if isinstance(item, Jagged) else item for item in index)
        check(*(functools.partial(ops.getitem, **options) for ops in (jt, jagged)), x, index)


@pytest.mark.parametrize("seed", seeds(4))
def test_pipelines(rng, seed):
    pipeline = Pipeline(rng)
    print(*pipeline.names, sep="\n")
    function = functools.partial(pipeline.run, jagged)
    fused, plain = jt.jit(function), jagged.jit(function)
    for _ in range(4):
        x, _ = Kind().draw(rng)
        x.values[:] = rng.integers(0, VOCABULARY - 3, len(x.values))
        check(fused, plain, x, for_jagged(pipeline.draw(rng, nested.of(x))[0]))


def test_sizes_that_follow_from_the_inputs_stay_theirs():
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        values, offsets, rows = (
            mode.from_tensor(torch.zeros(shape, dtype=torch.int64)) for shape in ((9, 3), 6, 4)
        )
        x, count = jt.from_offsets(values, offsets), rows.shape[0]
        assert jt.to_dense(x, count).shape == (offsets.shape[0] - 1, count, values.shape[1])
        assert jt.reduce(x[rows, -2:]).shape == (count, values.shape[1])
        assert jt.getitem(x, rows, capacity=2 * count).values.shape[0] == 2 * count
        assert "u" in str(jt.to_dense(x).shape[1])
        assert jt.pad(x, [(0, 0), (1, 2), (0, 0)], capacity=count).values.shape[0] == count
        assert (jt.from_row_ids(rows, rows, 7) * 2).values.shape == (count,)
        assert jt.regroup(x, rows).nested_offsets[1].shape == offsets.shape


def test_a_symbolic_width_may_be_the_natural_one():
    x = jt.from_lengths(torch.arange(3), [1, 2])
    lay_out = compile_whole(lambda x, width: jt.to_dense(x, width), dynamic=True)
    assert [lay_out(x, width).shape[1] for width in (3, 4, -1, 5)] == [3, 4, 2, 5]
