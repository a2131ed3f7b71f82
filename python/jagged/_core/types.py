"""The names in which the public signatures are written.

A jitted function is annotated as if it were given real tensors, since traced ones offer the same.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray


class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **options: Any) -> object: ...


# Arguments that give results in NumPy, and those of any library.
HostLike: TypeAlias = NDArray[Any] | Sequence[Any] | memoryview
Dense: TypeAlias = SupportsDLPack | Sequence[Any] | memoryview
Number: TypeAlias = complex | np.generic
Size: TypeAlias = SupportsIndex
Pads: TypeAlias = Sequence[Sequence[Size]] | NDArray[Any]

PadSide: TypeAlias = Literal["right", "left"]
Keep: TypeAlias = Literal["first", "last"]
PadMode: TypeAlias = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
Reduction: TypeAlias = Literal[
    "sum",
    "mean",
    "max",
    "min",
    "prod",
    "any",
    "all",
    "argmax",
    "argmin",
    "logsumexp",
    "var",
    "average",
]

# The class of a library's arrays. Not for NumPy, whose types tell a dtype that a result may lack.
Foreign = TypeVar("Foreign", bound=SupportsDLPack)
# That of a jagged tensor's arrays. The default lets an annotation leave it out.
if TYPE_CHECKING:
    from typing_extensions import TypeVar as TypeVarWithDefault

    Held = TypeVarWithDefault("Held", covariant=True, default=Any)
else:
    Held = TypeVar("Held", covariant=True)
