"""The pieces of the dialect's text that the package writes and reads."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from .elements import DType, element_of

DYNAMIC = -(2**63)  # MLIR's mark for a number that is an operand


def tensor_type(sizes: Sequence[object], dtype: DType) -> str:
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element_of(dtype).mlir}>"


@contextlib.contextmanager
def in_python_terms() -> Iterator[None]:
    """Takes the op's syntax and the number of its constraint out of the dialect's messages."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(
            re.sub(r"'jagged\.(\w+)' op (.*?)(?: \(C\d+\))?$", r"\1 \2", str(error), flags=re.M)
        ) from None


def axes_of(kind: str) -> list[str]:
    """The sizes and brackets in the type of a dense or jagged tensor."""
    return re.findall(r"(?<=[<x])(?:\?|\d+|\[.*?\])(?=x)", kind)


def array_attribute(kind: str, numbers: Sequence[int]) -> str:
    return f"array<{kind}: {', '.join(map(str, numbers))}>" if numbers else f"array<{kind}>"


def segments(groups: Sequence[Sequence[int]]) -> dict[str, str]:
    """The attribute that tells an op's groups of operands apart."""
    return {"operandSegmentSizes": array_attribute("i32", [len(group) for group in groups])}


def is_uniform(bracket: str) -> bool:
    """Whether the rows of a jagged axis, as a type spells it, are known to have one length."""
    return bracket[1:-1].isdigit() or "uniform" in bracket
