"""`scatter`, and the optimizers that are made of it."""

import types

import bag_models
import jagged
import numpy as np
import pytest
from bag_models import OPTIMIZERS, new_state


def train(rng, optimizer, shape, dtype="f4", count=300, tolerance=2e-5):
    weights = rng.normal(size=shape).astype(dtype)
    expected = weights.astype(float)
    state = new_state(optimizer, weights, "f8" if dtype == "f8" else "f4")
    expected_state, untouched = new_state(optimizer, expected), weights[-1].copy()
    for number in 1, 2, 3:
        ids = np.minimum(rng.zipf(1.3, count), shape[0] - 1) - 1
        upstream = (rng.normal(size=(count, *shape[1:])) / 8).astype(dtype)
        optimizer.step(weights, ids, upstream, state, number)
        bag_models.step(optimizer, expected, expected_state, ids, upstream, number)
    for ours, theirs in zip([weights, *state], [expected, *expected_state], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    assert np.array_equal(weights[-1], untouched)


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_steps_follow_their_formulas(rng, kind):
    for options in {}, {"weight_decay": 0.2}, {"weight_decay": 0.2, "decoupled": True}:
        train(rng, OPTIMIZERS[kind](**options), (40, 19))


@pytest.mark.parametrize(
    ("shape", "dtype", "tolerance"),
    [((40,), "f4", 2e-5), ((9, 2, 3), "f8", 1e-12), ((40, 1), "f2", 1e-2), ((3, 130), "f4", 2e-5)],
)
def test_rows_of_any_shape_and_dtype(rng, shape, dtype, tolerance):
    train(rng, OPTIMIZERS["rowwise"](), shape, dtype, 2000, tolerance)


def test_only_the_window_of_jagged_ids_counts():
    ids = jagged.from_offsets(np.array([99, 1, 1, 2, -5]), np.array([1, 3, 3, 4]))
    weights = np.zeros((3, 2))
    jagged.SGD(1.0).step(weights, ids, ids.with_values(np.arange(10.0).reshape(5, 2)))
    assert weights.tolist() == [[0, 0], [-6, -8], [-6, -7]]
    jagged.SGD(1.0).step(weights, np.empty(0, int), np.empty((0, 2)))
    assert weights.sum() == -27


@pytest.mark.parametrize("bad", [-1, 50, 2**40])
def test_a_bad_id_changes_nothing(rng, bad):
    optimizer, weights = OPTIMIZERS["adagrad"](), np.ones((50, 8), "f4")
    state, ids = new_state(optimizer, weights), np.append(rng.integers(0, 50, 500), bad)
    with pytest.raises(IndexError, match=str(bad)):
        optimizer.step(weights, ids, np.ones((501, 8), "f4"), state)
    assert (weights == 1).all()
    assert not state[0].any()


@pytest.mark.cpu_only
def test_the_bits_are_the_same_at_any_thread_count(run_python):
    code = """
        import hashlib, jagged, numpy as np
        rng = np.random.default_rng(0)
        weights, state = np.zeros((5000, 32), "f4"), np.zeros(5000, "f4")
        ids, upstream = rng.zipf(1.1, 100_000) % 5000, rng.standard_normal((100_000, 32), "f4")
        jagged.RowwiseAdagrad().step(weights, ids, upstream, [state])
        print(hashlib.sha256(weights.tobytes() + state.tobytes()).hexdigest())
    """
    assert run_python(code, JAGGED_NUM_THREADS="1") == run_python(code, JAGGED_NUM_THREADS="5")


def test_what_cannot_be_changed_in_place_is_refused():
    frozen, ids, upstream = np.zeros((4, 2)), [0], np.ones((1, 2))
    frozen.flags.writeable = False
    for weights in frozen, np.zeros((4, 4))[:, ::2], [[0.0, 0.0]]:
        with pytest.raises(ValueError, match="contiguous, writable"):
            jagged.SGD().step(weights, ids, upstream)
    with pytest.raises(TypeError, match="step outside"):
        jagged.jit(lambda weights: jagged.SGD().step(weights, ids, upstream))(np.zeros((4, 2)))


def test_settings_and_shapes_are_checked():
    weights, ids, upstream = np.zeros((4, 2)), [0], np.ones((1, 2))
    with pytest.raises(ValueError, match="lr must be"):
        jagged.SGD(-1)
    with pytest.raises(ValueError, match="beta2 must be"):
        jagged.Adam(betas=(0.9, 1))
    with pytest.raises(ValueError, match="number of the step"):
        jagged.Adam().step(weights, ids, upstream, [weights.copy(), weights.copy()])
    with pytest.raises(ValueError, match=r"\['sum'\]"):
        jagged.Adagrad().step(weights, ids, upstream)
    with pytest.raises(ValueError, match=r"shape \(4,\), but it has \(3,\)"):
        jagged.RowwiseAdagrad().step(weights, ids, upstream, [np.zeros(3)])
    with pytest.raises(ValueError, match="upstream"):
        jagged.SGD().step(weights, ids, np.ones((1, 3)))
    assert not weights.any()


def test_arrays_that_overlap_or_do_not_fit_are_refused():
    weights, state, ids = np.ones((4, 8)), np.zeros((4, 8)), np.arange(4)
    with pytest.raises(ValueError, match="memory of their own"):
        jagged.SGD().step(weights, ids, weights[::-1])
    with pytest.raises(ValueError, match="memory of their own"):
        jagged.Adam().step(weights, ids, np.ones((4, 8)), [state, state], 1)
    with pytest.raises(ValueError, match=r"sum must have the shape \(4,\), but it has \(4, 8\)"):
        jagged.RowwiseAdagrad().step(weights, ids, np.ones((4, 8)), [state])


def test_weights_that_would_be_copied_are_refused():
    unaligned = np.zeros(33, np.uint8)[1:].view(np.float32).reshape(4, 2)
    foreign = types.SimpleNamespace(
        __dlpack__=unaligned.__dlpack__, __dlpack_device__=unaligned.__dlpack_device__
    )
    with pytest.raises(ValueError, match="change in place"):
        jagged.SGD().step(foreign, [1], np.ones((1, 2), np.float32))
