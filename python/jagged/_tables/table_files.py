"""Reads the files that tables save."""

import json
import os
from typing import Any

from .hashed_table import HashedTable
from .safetensors import TensorFile
from .sorted_table import SortedTable
from .stateless_table import StatelessTable
from .table import FORMAT, FORMAT_VERSION, Table

_CLASSES: list[type[Table]] = [SortedTable, HashedTable, StatelessTable]


def _load(path: str | os.PathLike[str]) -> Table:
    file = TensorFile(path)
    if file.metadata.get("format") != FORMAT:
        raise ValueError("jagged did not write it; give its arrays to load_state_dict")
    if (version := file.metadata.get("version")) != str(FORMAT_VERSION):
        raise ValueError(
            f"it has format version {version}, but this release reads {FORMAT_VERSION}"
        )
    arrays = file.read_arrays()
    kind = {kind._name: kind for kind in _CLASSES}[file.metadata["kind"]]
    return kind._from_contents(json.loads(file.metadata["table"]), arrays)


def load_table(path: str | os.PathLike[str]) -> Any:
    """The table that `save` wrote. A file that is damaged is a `ValueError` that says how."""
    name = os.fspath(path)
    try:
        return _load(name)
    except ValueError as error:
        raise ValueError(f"cannot load the table {name!r}: {error}") from None
    except (KeyError, TypeError) as error:
        raise ValueError(f"cannot load the table {name!r}: it is damaged at {error}") from None
