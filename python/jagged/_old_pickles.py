"""The modules that the pickles of release 0.1 name, for the places that their contents have now."""

import sys

from ._core import arrays, jit, tensor
from ._ops import keyed
from ._tables import hashed_table, sorted_table, stateless_table, table

for _module in (arrays, jit, tensor, keyed, hashed_table, sorted_table, stateless_table, table):
    sys.modules[f"jagged._{_module.__name__.rpartition('.')[2]}"] = _module
