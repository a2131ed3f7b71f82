"""To and from the ragged arrays of Awkward Array and TensorFlow, by their offsets."""

from typing import Any

import numpy as np

from .._core.arrays import from_numpy, to_numpy
from .._core.elements import Array, element_of, is_stand_in
from .._core.tensor import JaggedTensor, require_arrays
from .._ops.layouts import from_offsets, packed_on_host


def _plain_layout(layout: Any, axis: int) -> Any:
    """Without indirections, and with nothing that has a meaning beyond lists and numbers."""
    while layout.is_option or layout.is_indexed:
        if len(present := layout.project()) < len(layout):
            raise ValueError(
                f"the array has {len(layout) - len(present)} None on axis {axis}, which a jagged "
                "tensor cannot hold; use ak.fill_none or ak.drop_none"
            )
        layout = present
    is_text = layout.parameter("__array__") in ("string", "bytestring")
    if is_text or not (layout.is_list or layout.is_numpy or layout.is_unknown):
        raise TypeError(f"expected lists of numbers, but axis {axis} has {layout.form.type}")
    return layout


def from_awkward(array: object) -> JaggedTensor[Array]:
    """An Awkward array of lists of numbers. Lists that lie one after another are not copied.

    Regular axes at the bottom become inner axes, and all other lists jagged axes.
    """
    import awkward as ak

    if not isinstance(array, ak.Array | ak.contents.Content):
        raise TypeError(f"expected an Awkward array, but got {type(array).__name__}")
    layout = _plain_layout(ak.to_layout(array), 0)
    lists: list[tuple[Any, int | None]] = []
    while layout.is_list or (layout.is_numpy and len(layout.shape) > 1):
        layout = layout.to_RegularArray() if layout.is_numpy else layout
        size = layout.size if layout.is_regular else None
        if not isinstance(layout, ak.contents.ListOffsetArray):
            layout = layout.to_ListOffsetArray64(True)
        offsets = layout.offsets.data
        start, end = int(offsets[0]), int(offsets[-1])
        lists.append((offsets - start if start else offsets, size))
        layout = _plain_layout(layout.content[start:end], len(lists))
    if not lists:
        raise TypeError(f"expected lists of numbers, but axis 0 has plain {layout.form.type}")
    values = np.empty(0) if layout.is_unknown else layout.data
    while lists[1:] and (size := lists[-1][1]) is not None:
        values = values.reshape(len(lists.pop()[0]) - 1, size, *values.shape[1:])
    return from_offsets(values, [offsets for offsets, _ in lists])


def to_awkward(x: JaggedTensor) -> Any:
    """An `ak.Array` over the memory of `x`, with inner axes as regular ones."""
    import awkward as ak

    values, *lists = packed_on_host(require_arrays(x))
    if is_stand_in(values.dtype) or values.dtype.isbuiltin == 2:
        name = element_of(values.dtype).name
        raise TypeError(f"Awkward Array has no type for {name}; convert it by astype")
    layout = ak.contents.NumpyArray(values)
    for offsets in reversed(lists):
        layout = ak.contents.ListOffsetArray(ak.index.Index(offsets), layout)
    return ak.Array(layout)


def from_tensorflow(ragged: Any) -> JaggedTensor:
    """A `tf.RaggedTensor` of numbers, with no copy. Each of its partitions is a jagged axis."""
    import tensorflow as tf

    if not isinstance(ragged, tf.RaggedTensor):
        raise TypeError(f"expected a tf.RaggedTensor, but got {type(ragged).__name__}")
    if not (ragged.dtype.is_numeric or ragged.dtype.is_bool) or ragged.dtype.is_quantized:
        raise TypeError(f"expected lists of numbers, but they hold {ragged.dtype.name}")
    if tf.is_symbolic_tensor(ragged.flat_values):
        raise TypeError("a ragged tensor in a graph has no data; call jagged by tf.py_function")
    return from_offsets(ragged.flat_values, list(ragged.nested_row_splits))


def to_tensorflow(x: JaggedTensor) -> Any:
    """A `tf.RaggedTensor`, which shares the arrays of `x` that are aligned as TensorFlow needs."""
    import tensorflow as tf

    _, library = to_numpy(tf.constant(0))
    values, *lists = packed_on_host(require_arrays(x))
    if values.dtype.kind in "mM":
        raise TypeError(f"TensorFlow has no type for {values.dtype}; view it as int64")
    flat, *splits = (from_numpy(array, library) for array in (values, *lists))
    return tf.RaggedTensor.from_nested_row_splits(flat, splits, validate=False)
