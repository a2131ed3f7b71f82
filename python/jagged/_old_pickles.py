"""Lets the pickles of release 0.1 open, by keeping the module names that they hold."""

import sys

from ._core import arrays, jit, tensor
from ._ops import keyed
from ._tables import hashed_table, sorted_table, stateless_table, table


def _unpickle(levels: str, *arrays: object, marks: int = 0) -> object:
    x = object.__new__(tensor.JaggedTensor)
    x.__setstate__((levels, marks, arrays))
    return x


vars(tensor)["_unpickle"] = _unpickle
for _module in (arrays, jit, tensor, keyed, hashed_table, sorted_table, stateless_table, table):
    sys.modules[f"jagged._{_module.__name__.rpartition('.')[2]}"] = _module
