"""pyarrow's arrays of any type that `from_arrow` reads, from jagged tensors and dicts of them."""

import functools
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._core.dynamo import breaks_graph
from .._core.elements import Array
from .._core.operators import method_op
from .._core.tensor import JaggedTensor, require_arrays
from . import arrow_writer  # noqa: F401 (It defines the tensors' exports.)
from .arrow_types import name_place

_Path = tuple[str, ...]


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, Mapping):
        return {name: _map(function, part) for name, part in tree.items()}
    return function(tree)


def _leaves(tree: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    if not isinstance(tree, Mapping):
        yield path, tree
    elif not tree:
        raise ValueError("an empty dict has no rows")
    else:
        for name, part in tree.items():
            yield from _leaves(part, (*path, name))


def _infer_type(pa: Any, tree: Any, axis: int = 0) -> Any:
    """The type below `axis`. A struct lies under all the jagged axes that each field has."""

    def depth(x: JaggedTensor) -> int:
        # A last axis of bytes is taken for strings.
        return max(len(x._storage) - 1 - (x._storage[0].dtype == np.uint8), 1)

    first = next(_leaves(tree))[1]
    kind = pa.field(first).type
    for _ in range(axis):
        kind = kind.value_type
    if not isinstance(tree, Mapping):
        return kind
    if axis == min(depth(x) for _, x in _leaves(tree)):
        return pa.struct({name: _infer_type(pa, part, axis) for name, part in tree.items()})
    below, size = _infer_type(pa, tree, axis + 1), getattr(kind, "list_size", -1)
    return pa.large_list(below) if pa.types.is_large_list(kind) else pa.list_(below, size)


def _require_equal(lists: Mapping[_Path, Array], axis: int) -> Array:
    """The offsets that all fields have."""
    (lead, first), *others = lists.items()
    for path, own in others:
        names = f"the fields {'.'.join(lead)!r} and {'.'.join(path)!r}"
        if len(own) != len(first):
            raise ValueError(f"{names} have {len(first) - 1} and {len(own) - 1} rows")
        if (differs := own != first).any():
            row = differs.argmax() - 1
            raise ValueError(
                f"{names} have {first[row + 1] - first[row]} and {own[row + 1] - own[row]} items "
                f"in row {row} on axis {axis}; pass a type if the struct lies above that axis"
            )
    return first


def _open_lists(tree: Any, axis: int, path: _Path, size: int | None = None) -> tuple[Array, Any]:
    """The offsets and the items of pyarrow's lists, which start at 0."""
    lists = {}
    for own, array in _leaves(tree, path):
        if not hasattr(array.type, "value_type"):
            raise TypeError(f"the type has rows on {name_place(axis, own)}, the tensor only items")
        is_fixed = hasattr(array.type, "list_size")
        lists[own] = (
            np.arange(len(array) + 1) * array.type.list_size
            if is_fixed
            else array.offsets.to_numpy()
        )
    offsets = _require_equal(lists, axis + 1)
    if size is not None and (differs := np.diff(offsets) != size).any():
        place = name_place(axis + 1, path)
        raise ValueError(f"row {differs.argmax()} on {place} does not have the type's {size} items")
    return offsets, _map(lambda array: array.values, tree)


def _build(pa: Any, tree: Any, kind: Any, axis: int, path: _Path) -> Any:
    """An array of the type `kind`, from the plain lists in `tree`."""
    build = functools.partial(_build, pa, axis=axis, path=path)
    if isinstance(kind, pa.FixedShapeTensorType):
        order = kind.permutation or range(len(kind.shape))
        shown, count = [kind.shape[n] for n in order], len(next(_leaves(tree))[1])
        for below, size in enumerate(shown, axis):
            _, tree = _open_lists(tree, below, path, size)
        items = build(tree, kind.value_type)
        if kind.permutation:
            places = np.arange(len(items)).reshape(count, *shown)
            items = items.take(places.transpose(0, *np.argsort(order) + 1).ravel())
        storage = pa.Array.from_buffers(kind.storage_type, count, [None], children=[items])
        return kind.wrap_array(storage)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(build(tree, kind.storage_type))
    if pa.types.is_dictionary(kind):
        coded = build(tree, kind.value_type).dictionary_encode()
        indices = coded.indices.cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(indices, coded.dictionary, ordered=kind.ordered)
    if pa.types.is_struct(kind):
        if not isinstance(tree, Mapping) or set(tree) != {field.name for field in kind}:
            raise TypeError(f"expected a dict of the fields of {kind} on {name_place(axis, path)}")
        fields = [build(tree[f.name], f.type, path=(*path, f.name)) for f in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind))
    if pa.types.is_map(kind):
        offsets, pairs = _open_lists(tree, axis, path)
        pair = pa.struct({"key": kind.key_type, "value": kind.item_type})
        keys, items = build(pairs, pair, axis=axis + 1).flatten()
        return pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), keys, items, kind)
    if hasattr(kind, "value_field"):
        offsets, items = _open_lists(tree, axis, path, getattr(kind, "list_size", None))
        items = build(items, kind.value_type, axis=axis + 1)
        is_large = pa.types.is_large_list(kind) or pa.types.is_large_list_view(kind)
        lists = [offsets, np.diff(offsets)] if kind.num_buffers == 3 else [offsets]
        width = pa.int64() if is_large else pa.int32()
        buffers = [None, *(pa.array(numbers, width).buffers()[1] for numbers in lists)]
        count = len(offsets) - 1
        return pa.Array.from_buffers(kind, count, buffers[: kind.num_buffers], children=[items])
    if isinstance(tree, Mapping):
        raise TypeError(f"the type has {kind} on {name_place(axis, path)}, where there is a dict")
    if any(word in str(kind) for word in ("string", "binary")):
        offsets, data = _open_lists(tree, axis, path)
        if data.type != pa.uint8():
            raise TypeError(f"strings need uint8 on {name_place(axis + 1, path)}, not {data.type}")
        plain = pa.large_string() if "string" in str(kind) else pa.large_binary()
        buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(data.to_numpy())]
        tree = pa.Array.from_buffers(plain, len(offsets) - 1, buffers)
        # A slice of a string's bytes may be no UTF-8.
        tree.validate(full=True)
    return tree.cast(kind)


@method_op
@breaks_graph
def to_arrow(x: JaggedTensor | Mapping[str, Any], type: Any = None) -> Any:
    """A pyarrow array of lists over the memory of `x`, with inner axes as fixed-size lists.

    A dict of tensors with the same row lengths gives lists of structs. `type` is the pyarrow type
    to give instead, and so the way back to strings, maps and all else that `from_arrow` reads.
    """
    import pyarrow as pa

    def export(x: object) -> Any:
        capsules = require_arrays(x).__arrow_c_array__
        return pa.array(types.SimpleNamespace(__arrow_c_array__=capsules))

    arrays = _map(export, x)
    if type is None and not isinstance(x, Mapping):
        return arrays
    if not isinstance(type, pa.DataType | None):
        raise TypeError(f"expected a type of pyarrow's, but got {type!r}")
    return _build(pa, arrays, _infer_type(pa, x) if type is None else type, 0, ())
