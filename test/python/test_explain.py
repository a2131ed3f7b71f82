"""What `explain` says of fusion, facts and host reads. It compiles no machine code."""

import jagged
import numpy as np
import pytest
from samples import IS_ON_GPU

WEIGHTS, ROWS = np.ones((4, 8), np.float32), np.array([1, 0])


def explain(function, *arguments):
    """The remarks on each line of `function`, counted from its first."""
    text = jagged.jit(function).explain(jagged.from_list([[1, 2], [3]]), *arguments)
    lines = {}
    for remark in text.splitlines():
        place, _, said = remark.partition(": ")
        assert "test_explain.py:" in place, remark
        line = int(place.rpartition(":")[2]) - function.__code__.co_firstlineno
        lines[line] = f"{lines.get(line, '')}{said}\n"
    return lines


def test_each_op_says_what_it_is_fused_into():
    def features(ids, rows, weights):
        recent = ids[rows]
        vectors = jagged.embed(weights, recent)
        return jagged.to_dense(vectors, 50)

    lines = explain(features, ROWS, WEIGHTS)
    assert "getitem is fused into embed" in lines[1]
    assert "embed is fused into to_dense" in lines[2]
    assert "padded form" in lines[3]
    assert "host" not in "".join(lines.values())


def test_only_a_cheap_producer_is_repeated_for_two_users():
    def two_users(ids, weights):
        cheap = ids + 1
        expensive = np.exp(jagged.embed(weights, ids))
        pooled = jagged.reduce(expensive), jagged.reduce(expensive, "max")
        return pooled, jagged.reduce(cheap), jagged.reduce(cheap, "max")

    lines = explain(two_users, WEIGHTS)
    assert "map is fused into reduce" in lines[1]
    assert "map is stored: it is too expensive" in lines[2]


def test_siblings():
    def inputs(ids):
        plain = jagged.to_dense(ids, 5)
        halves = jagged.to_dense(ids[:, ::2], 5)
        return plain, halves, jagged.mask(ids, 5)

    lines = explain(inputs)
    # On a CPU, a plain copy keeps its own loop.
    assert ("to_dense shares its kernel" in lines[1]) == IS_ON_GPU
    assert "to_dense shares its kernel" in lines[2]
    assert "mask shares its kernel" in lines[3]


def test_what_a_target_stores_is_not_called_fused():
    def slow(ids, rows):
        selected = ids[rows]
        return selected // 3

    said = explain(slow, ROWS)[1]
    assert ("getitem is fused into" if IS_ON_GPU else "getitem is stored: a CPU is faster") in said


@pytest.mark.parametrize(
    ("function", "remedy"),
    [
        (lambda x, rows: jagged.to_dense(x), "a width would remove"),
        (lambda x, rows: x[rows], "a capacity would remove"),
    ],
)
def test_a_host_read_comes_with_its_remedy(function, remedy):
    assert remedy in explain(function, ROWS)[0]


def test_the_remedy_removes_it():
    def bounded(x, rows):
        return jagged.getitem(x, rows, capacity=9), jagged.to_dense(x, 3)

    assert "host" not in explain(bounded, ROWS)[1]


def test_facts_flow_through_ops():
    def firsts(x):
        first = jagged.pad(x, [(0, 0), (0, 1)])[:, :1]
        return first.assume(length=1)

    assert "assume is proved" in explain(firsts)[2]


def test_the_first_items_of_rows_that_are_not_empty_are_length_one():
    firsts = jagged.jit(lambda x: x.assume(min_length=1)[:, :1])(jagged.from_list([[1, 2], [3]]))
    assert "length-1 form" in jagged.jit(jagged.to_dense).explain(firsts)
