"""What Python's nested lists may hold."""

from typing import Any

import numpy as np

MOST_AXES = 64
_LISTS, _NUMBERS = (list, tuple), (int, float, np.generic, complex)


def require_shallow(rows: Any) -> Any:
    """`rows`, unless it is a list with no bottom, whose every path NumPy would follow, or has
    a masked array, whose mask NumPy would drop."""
    level = [rows]
    for _ in range(MOST_AXES):
        # A row that starts with a number holds only numbers, or is refused where it is read.
        level = [
            row
            for row in level
            if isinstance(row, _LISTS) and row and not isinstance(row[0], _NUMBERS)
        ]
        if not level:
            return rows
        # Each list once, since one that holds itself twice doubles at every level.
        level = list({id(item): item for row in level for item in row}.values())
        if np.ma.MaskedArray in map(type, level):
            raise TypeError("a masked array would lose its mask; pass its .filled() or .data")
    raise ValueError(f"expected lists that are nested at most {MOST_AXES} deep")
