"""Brings the recipes in programs that earlier releases exported to today's format."""

from typing import Any

import numpy as np

# The place of the index among the arguments of each call that takes one.
_INDEXED = {"_indexing.getitem": 1, "_indexing.getitem_grad": 2}


def migrate_from_1(variables: Any, arguments: Any, steps: Any, *rest: Any) -> list[Any]:
    """Version 1 had NumPy's conventions, and took nested lists of equal lengths as an array."""
    for call, args, kwargs, _ in steps:
        if call in _INDEXED and args[_INDEXED[call] :]:
            args[_INDEXED[call]] = _with_arrays(args[_INDEXED[call]])
        elif call in _INDEXED:
            (entry,) = (pair["tuple"] for pair in kwargs["dict"] if pair["tuple"][0] == "index")
            entry[1] = _with_arrays(entry[1])
    return [variables, arguments, steps, *rest, None]


def _with_arrays(index: Any) -> Any:
    """A tuple among the items of an index is an array."""

    def is_rectangle(item: Any) -> bool:
        cells = np.array(item, object)
        return cells.ndim > 1 and list not in map(type, cells.flat)

    items = index["tuple"] if isinstance(index, dict) and "tuple" in index else [index]
    return {"tuple": [{"tuple": item} if is_rectangle(item) else item for item in items]}
