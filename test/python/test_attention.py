"""Attention, against its formula in NumPy on one row at a time."""

import jagged
import ml_dtypes
import numpy as np
import pytest
from rows import assert_close, assert_rows, assert_slopes, draw

LENGTHS = [0, 1, 5, 0, 16, 17, 70, 131]
OTHERS = [3, 0, 2, 0, 40, 17, 135, 60]


def draw_heads(rng, keys=LENGTHS, dtype="float32", heads=(2, 2), channels=(8, 8), queries=LENGTHS):
    """Three tensors with windows of their own, and for each row the three in float64."""
    drawn = [
        draw(rng, queries, dtype, (heads[0], channels[0])),
        draw(rng, keys, dtype, (heads[1], channels[0]), spare=(1, 0)),
        draw(rng, keys, dtype, (heads[1], channels[1]), spare=(0, 4)),
    ]
    for x, _ in drawn:
        x.values[:] = x.values.astype(float) / 3
    rows = zip(*([row.astype(float) for row in own] for _, own in drawn), strict=True)
    return [x for x, _ in drawn], list(rows)


def mix(q, k, v, weigh):
    k, v = (own.repeat(q.shape[1] // own.shape[1], 1) for own in (k, v))
    return np.einsum("hij,jhd->ihd", weigh(np.einsum("ihd,jhd->hij", q, k)), v)


def attention(q, k, v, causal=False, window=(-1, -1), scale=None):
    ahead = np.arange(len(k)) - (np.arange(len(q)) + len(k) - len(q))[:, None]
    left, right = (np.inf if side == -1 else side for side in window)
    seen = (ahead >= -left) & (ahead <= (0 if causal else right))

    def weigh(dots):
        powers = np.exp(dots * (scale or q.shape[-1] ** -0.5)) * seen
        return powers / np.maximum(powers.sum(-1, keepdims=True), 1e-300)

    return mix(q, k, v, weigh)


def hstu(q, k, v, most, alpha=None, causal=True, targets=0, contextual=0, window=0):
    keys = np.arange(len(k))
    queries, merged = np.arange(len(k) - len(q), len(k))[:, None], max(contextual - 1, 0)
    last = len(k) - targets - merged
    own, other = (np.minimum(np.maximum(places - merged, 0), last) for places in (queries, keys))
    distance = own - other if causal else abs(own - other)
    seen = ((queries == keys) | (distance > 0)) & (distance <= (window or np.inf))
    seen |= (contextual > 0) & (own == 0) & (other < last)
    alpha = alpha or q.shape[-1] ** -0.5
    return mix(q, k, v, lambda dots: seen * alpha * dots / (1 + np.exp(-alpha * dots)) / most)


@pytest.mark.parametrize("keys", [LENGTHS, OTHERS], ids=["same rows", "other rows"])
@pytest.mark.parametrize(
    "options",
    [{}, {"causal": True}, {"window": (3, 20), "scale": 0.5}, {"causal": True, "window": (0, -1)}],
    ids=str,
)
def test_what_a_query_sees(rng, keys, options):
    tensors, rows = draw_heads(rng, keys, heads=(4, 2))
    assert_rows(
        jagged.attention(*tensors, **options), [attention(*r, **options) for r in rows], 1e-5
    )


@pytest.mark.parametrize(
    ("dtype", "channels", "tolerance"),
    [
        ("float32", (1, 1), 1e-5),
        ("float32", (150, 140), 1e-5),
        ("float64", (20, 64), 1e-12),
        ("float16", (20, 5), 2e-3),
        (ml_dtypes.bfloat16, (64, 64), 2e-2),
    ],
)
def test_floats_and_channels(rng, dtype, channels, tolerance):
    tensors, rows = draw_heads(rng, [3, 0, 70], dtype, (1, 1), channels, [5, 2, 66])
    found = jagged.attention(*tensors, causal=True)
    assert found.dtype == dtype
    assert_rows(found, [attention(*row, True) for row in rows], tolerance)


@pytest.mark.parametrize("first", [0, 3], ids=["aligned", "unaligned"])
def test_narrow_heads_that_are_slices_of_one_array(rng, first):
    x, rows = draw(rng, [140, 0, 9], ml_dtypes.bfloat16, (1, 72))
    spans = [slice(start, start + 20) for start in (first, 24, 48)]
    found = jagged.attention(*(x.with_values(x.values[..., span]) for span in spans), scale=0.02)
    heads = [[row[..., span].astype(float) for span in spans] for row in rows]
    assert_rows(found, [attention(*own, scale=0.02) for own in heads], 2e-2)


def test_large_scores_and_nans():
    q = jagged.from_list([[1000.0, 1000.0], [np.nan, 1.0], [2.0]])[..., None, None]
    found = jagged.attention(q, q[:, :2] * 0 + 1000, jagged.positions(q)[..., None, None] + 1.0)
    assert_rows(found[..., 0, 0], [[1.5, 1.5], [np.nan, np.nan], [1]])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"causal": False, "alpha": 0.2},
        {"window": 9},
        {"window": 4, "causal": False},
        {"targets": True, "window": 30},
        {"targets": True, "contextual": 3, "window": 7},
        {"contextual": 1, "causal": False},
    ],
    ids=str,
)
def test_hstu(rng, options):
    targets = np.minimum(LENGTHS, rng.integers(0, 9, len(LENGTHS))) * ("targets" in options)
    for queries in LENGTHS, np.minimum(LENGTHS, 3):
        tensors, rows = draw_heads(rng, channels=(8, 5), queries=queries)
        given = options | {"targets": targets if "targets" in options else None}
        expected = [
            hstu(*row, 140, **options | {"targets": own})
            for row, own in zip(rows, targets, strict=True)
        ]
        assert_rows(jagged.hstu_attention(*tensors, 140, **given), expected, 1e-5)


# Scores fade with the time between two events, by a rate for each head and by a table.
FADING = """
!heads = !jagged.tensor<?x[?]x2x4xf64>
!times = !jagged.tensor<?x[?]xi32>
!rates = !jagged.tensor<?x[?]x2xf64>
func.func @main(%q: !heads, %rates: !rates, %scale: f64, %times: !times, %table: tensor<?xf64>)
    -> !heads {
  %y, %logs = jagged.attend softmax queries(%q) keys(%q) values(%q) query_terms(%times, %rates)
      key_terms(%times) : (!heads, !heads, !heads, !times, !rates, !times) -> (!heads, !rates)
  score {
  ^bb0(%dot: f64, %now: i32, %rate: f64, %then: i32):
    %age = arith.subi %now, %then : i32
    %place = arith.index_cast %age : i32 to index
    %bias = tensor.extract %table[%place] : tensor<?xf64>
    %scaled = arith.mulf %dot, %scale : f64
    %score = math.fma %bias, %rate, %scaled : f64
    jagged.yield %score : f64
  } mask {
  ^bb0(%now: i32, %rate: f64, %then: i32):
    %is_past = arith.cmpi sle, %then, %now : i32
    jagged.yield %is_past : i1
  }
  return %y : !heads
}"""


def test_a_variant_in_ir(rng):
    q, rows = draw(rng, [3, 0, 90], "float64", (2, 4))
    rates, own_rates = draw(rng, [3, 0, 90], "float64", (2,), spare=(0, 0))
    times, table = (jagged.positions(q) // 3).astype("int32"), rng.normal(size=30)
    function = jagged.compile(FADING)

    def expect(row, rate):
        ages = np.arange(len(row))[:, None] // 3 - np.arange(len(row)) // 3
        scale = np.exp(table[ages] * rate.T[..., None]) * (ages >= 0)
        weigh = lambda dots: (own := np.exp(dots / 8) * scale) / own.sum(-1, keepdims=True)  # noqa: E731
        return mix(row, row, row, weigh)

    assert_rows(function(q, rates, 1 / 8, times, table), [*map(expect, rows, own_rates)], 1e-10)
    arguments = [q, rates, np.array([1 / 8])]
    assert_slopes(rng, lambda q, r, scale: function(q, r, scale[0], times, table), arguments)


def with_gradient(q, k, v):
    return jagged.vjp(lambda q: jagged.attention(q, k, v, causal=True))(np.sin(q), q)


GRADIENTS = {
    "all": jagged.attention,
    "band": lambda *own: jagged.attention(*own, causal=True, window=(9, 0), scale=0.3),
    "hstu": lambda *own: jagged.hstu_attention(*own, 70, targets=[1, 0, 0, 4], contextual=2),
    "second order": with_gradient,
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients_agree_with_differences(rng, name):
    tensors, _ = draw_heads(rng, [2, 0, 3, 70], "float64", (4, 2), (3, 3), [4, 1, 0, 67])
    assert_slopes(rng, GRADIENTS[name], tensors)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("window", "channels"), [((-1, -1), (140, 3)), ((300, 0), (3, 3)), ((5, 40), (3, 3))]
)
def test_gradients_of_rows_that_take_several_rounds(rng, window, channels):
    tensors, _ = draw_heads(rng, [600, 3, 0, 257], "float64", (2, 1), channels, [290, 700, 300, 0])
    assert_slopes(rng, lambda *own: jagged.attention(*own, window=window), tensors)


def test_gradients_in_a_narrow_float(rng):
    tensors, _ = draw_heads(rng, [2, 0, 40], "float16", (2, 1), (20, 20), [4, 1, 37])
    pullback = jagged.vjp(lambda *own: jagged.attention(*own, causal=True), (0, 1, 2))
    exact = pullback(*(x.astype(float) for x in (tensors[0], *tensors)))
    for found, expected in zip(pullback(tensors[0], *tensors), exact, strict=True):
        assert_close(found.values, expected.values, 1e-2)


@pytest.mark.cpu_only
def test_a_window_takes_no_time_for_the_keys_outside_it():
    x = jagged.from_lengths(np.ones((2_000_000, 1, 1), "float32"), [2_000_000])
    assert (jagged.attention(x, x, x, window=(1, 1)).values == 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jagged.attention(x[..., 0], x, x), r"q must be \[rows, jagged, heads"),
        (lambda x: jagged.attention(x, x[..., :1], x), r"equal channels.+x3x2xf64.+x3x1xf64"),
        (lambda x: jagged.attention(x, x[:, :, :2], x[:, :, :2]), "heads divide those"),
        (lambda x: jagged.attention(x, x, x[::-1]), "row 0 of axis 1 has length 1 in one"),
        (lambda x: jagged.attention(x, x[1:], x[1:]), "2 rows, but another has 1"),
        (lambda x: jagged.attention(x, x, x, window=3), "must be a pair"),
        (lambda x: jagged.attention(x, x, x, window=(-2, 0)), "at least -1"),
        (lambda x: jagged.hstu_attention(x, x, x, 1), "row 1 of axis 1 has length 2"),
        (lambda x: jagged.hstu_attention(x, x, x, 2, targets=[1]), "2 rows, but 1 numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(jagged.from_lengths(np.ones((3, 3, 2)), [1, 2]))
