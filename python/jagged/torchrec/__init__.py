"""TorchRec's tensors as ours and back, and its modules on our kernels."""

from ._collections import EmbeddingBagCollection, EmbeddingCollection
from ._hashed_module import HashZchManagedCollisionModule
from ._sharding import EmbeddingBagCollectionSharder, EmbeddingCollectionSharder
from ._sorted_module import MCHManagedCollisionModule
from ._tensors import from_torchrec, to_torchrec

__all__ = [
    "EmbeddingBagCollection",
    "EmbeddingBagCollectionSharder",
    "EmbeddingCollection",
    "EmbeddingCollectionSharder",
    "HashZchManagedCollisionModule",
    "MCHManagedCollisionModule",
    "from_torchrec",
    "to_torchrec",
]
