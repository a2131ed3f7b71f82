import pickle

import jagged
import numpy as np
import pytest
import tensorflow as tf

ROWS = [[1.0, 2.0], [], [3.0], [4.0, 5.0, 6.0]]


@pytest.mark.parametrize(
    "ragged",
    [
        tf.ragged.constant(ROWS),
        tf.ragged.constant(ROWS, tf.bfloat16, row_splits_dtype=tf.int32)[1:],
        tf.ragged.constant([[[True], []], [], [[False, True]]]),
        tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1),
        tf.RaggedTensor.from_uniform_row_length(tf.ragged.constant(ROWS), 2),
        tf.ragged.constant([[], []]),
    ],
    ids=["plain", "narrow", "nested", "inner", "uniform", "no items"],
)
def test_both_ways(ragged):
    x = jagged.from_tensorflow(ragged)
    back = jagged.to_tensorflow(x)
    assert x.to_list() == back.to_list() == ragged.to_list()
    assert (back.dtype, back.row_splits.dtype) == (ragged.dtype, ragged.row_splits.dtype)
    assert np.array_equal(jagged.to_dense(x), ragged.to_tensor())
    assert repr(pickle.loads(pickle.dumps(x))) == repr(x)


def test_a_round_trip_copies_nothing():
    ragged = tf.ragged.constant(ROWS)
    back = jagged.to_tensorflow(jagged.from_tensorflow(ragged))
    for ours, theirs in ((back.values, ragged.values), (back.row_splits, ragged.row_splits)):
        assert np.shares_memory(np.from_dlpack(ours), np.from_dlpack(theirs))


def test_tensorflow_can_compute_with_any_window():
    values = np.arange(40, dtype=np.float32)
    for x in (jagged.from_offsets(values, [1, 3, 20]), jagged.from_lengths(values[::2], [2, 18])):
        sums = tf.reduce_sum(jagged.to_tensorflow(x) + 1, 1)
        assert sums.numpy().tolist() == [sum(row) + len(row) for row in x.to_list()]


def test_tensorflow_can_compute_with_a_row():
    x = jagged.from_tensorflow(tf.ragged.constant([[1.0], [2.0] * 40]))
    assert (x[1] + 1).numpy().tolist() == [3] * 40


def test_what_has_no_counterpart_is_refused():
    with pytest.raises(TypeError, match="they hold string"):
        jagged.from_tensorflow(tf.ragged.constant([["a"]]))
    with pytest.raises(TypeError, match="in a graph has no data"):
        tf.function(jagged.from_tensorflow, autograph=False)(tf.ragged.constant(ROWS))
