"""Embedding bags and their optimizers in plain NumPy, in float64."""

import jagged
import numpy as np

# For the tables `a` to `e`.
OPTIONS = {
    "pooling": {"b": "mean", "d": "max", "e": "mean"},
    "padding_id": {"b": 3, "e": 0},
    "features": {"c": ["x", "a"]},
}
OPTIMIZERS = {
    "sgd": lambda **options: jagged.SGD(0.1, **options),
    "adagrad": lambda **options: jagged.Adagrad(0.1, 1e-3, **options),
    "rowwise": lambda **options: jagged.RowwiseAdagrad(0.1, 1e-3, **options),
    "adam": lambda **options: jagged.Adam(0.1, (0.8, 0.99), 1e-3, **options),
}


def new_state(optimizer, weights, dtype=None):
    shape = optimizer.state_shape(weights.shape)
    return [np.zeros(shape, dtype or weights.dtype) for _ in optimizer.state_names]


def step(optimizer, weights, state, ids, upstream, number):
    """In place."""
    rate, decay = optimizer.lr, optimizer.weight_decay
    for row in np.unique(ids):
        gradient = upstream[ids == row].astype(float).sum(0)
        if optimizer.decoupled:
            weights[row] *= 1 - rate * decay
        else:
            gradient = gradient + decay * weights[row]
        if isinstance(optimizer, jagged.Adam):
            first, second = optimizer.betas
            state[0][row] = first * state[0][row] + (1 - first) * gradient
            state[1][row] = second * state[1][row] + (1 - second) * gradient**2
            correction = (1 - second**number) ** 0.5 / (1 - first**number)
            gradient = correction * state[0][row] / (state[1][row] ** 0.5 + optimizer.eps)
        elif state:
            is_rowwise = isinstance(optimizer, jagged.RowwiseAdagrad)
            state[0][row] += np.mean(gradient**2) if is_rowwise else gradient**2
            gradient = gradient / (state[0][row] ** 0.5 + optimizer.eps)
        weights[row] -= rate * gradient


def quantize(weights, bits):
    weights, real = weights.astype("f4"), np.float32
    low, high = weights.min(1, keepdims=True), weights.max(1, keepdims=True)
    if bits == 8:
        scale = (high - low) / real(255)
        codes = np.rint((weights - low) * (real(255) / (high - low + real(1e-8)))).astype("u1")
    else:
        low = low.astype("f2")
        scale = ((high - low) / real(15)).astype("f2")
        scale[scale == 0] = 1
        codes = np.rint((weights - low) * (1 / scale.astype("f4"))).clip(0, 15).astype("u1")
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    return np.concatenate([codes, scale.view("u1"), low.view("u1")], 1)


def dequantize(data, bits):
    codes, pairs = data[..., :-bits], data[..., -bits:].copy().view(f"f{bits // 2}").astype(float)
    if bits == 4:
        codes = np.stack([codes & 15, codes >> 4], -1).reshape(
            *codes.shape[:-1], 2 * codes.shape[-1]
        )
    return (codes * pairs[..., :1] + pairs[..., 1:]).astype("f4")


def bags(weights, keyed, pooling=None, padding_id=None, features=None):
    keyed, columns = keyed.expand(), []
    for name, table in weights.items():
        kind, padding = (pooling or {}).get(name, "sum"), (padding_id or {}).get(name)
        for key in (features or {}).get(name, [name]):
            factors = keyed.weights_of(key)
            pooled = np.zeros((keyed.stride, table.shape[1]))
            for sample, ids in enumerate(keyed[key].to_list()):
                own = np.ones(len(ids)) if factors is None else factors.to_list()[sample]
                rows = [table[n] * float(x) for n, x in zip(ids, own, strict=True) if n != padding]
                pooled[sample] = getattr(np, kind)(rows, 0) if rows else 0
            columns.append(pooled)
    return np.concatenate(columns, 1)


def draw_keyed(rng, keys, rows, samples=5, is_weighted=False, is_variable=False):
    """The ids are below `rows`."""
    strides = rng.integers(1, 4, len(keys)) if is_variable else np.full(len(keys), samples)
    lengths = rng.integers(0, 4, strides.sum())
    return jagged.KeyedJaggedTensor(
        keys,
        rng.integers(0, rows, lengths.sum()),
        lengths,
        rng.normal(size=lengths.sum()).astype("f4") if is_weighted else None,
        strides[:, None].tolist() if is_variable else None,
        rng.integers(0, strides[:, None], (len(keys), samples)) if is_variable else None,
    )
