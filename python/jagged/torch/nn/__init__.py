"""Modules for embeddings and their id tables, and the optimizers that they can fuse."""

from ..._ops.optimizers import SGD, Adagrad, Adam, RowwiseAdagrad
from ._bags import EmbeddingBags
from ._table import Table

__all__ = ["SGD", "Adagrad", "Adam", "EmbeddingBags", "RowwiseAdagrad", "Table"]

# So a pickle names no private module.
EmbeddingBags.__module__ = Table.__module__ = __name__
