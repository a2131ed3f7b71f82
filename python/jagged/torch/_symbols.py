"""A recipe's formulas on integers that may be PyTorch's symbols. TorchDynamo traces this file."""

from collections.abc import Sequence
from typing import TypeAlias

from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, statically_known_true

from ._arrays import Integer
from ._recipe import ARITHMETIC, Code

# Whether what a formula gives lies from one bound to another. Some ops have better code if it does.
Question: TypeAlias = tuple[Code, int, int]


def evaluate(code: Code, integers: Sequence[Integer], values: Sequence[Tensor]) -> Integer | None:
    """None unless it is an integer. `values` has the first part of each tensor."""
    if not isinstance(code, (list, tuple)):
        return code if isinstance(code, int) else None
    tag = code[0]
    if tag == "integer":
        return integers[code[1]]
    if tag in ("len", "size") and code[1][0] == "tensor" and values:
        return values[code[1][1]].shape[code[2] if tag == "size" else 0]
    if tag == "index":
        return evaluate(code[1], integers, values)
    if tag not in ARITHMETIC or tag == "truediv":
        return None
    operands = [evaluate(item, integers, values) for item in code[1:]]
    return None if any(n is None for n in operands) else ARITHMETIC[tag](*operands)


def find_facts(questions: Sequence[Question], integers: Sequence[Integer]) -> tuple[Question, ...]:
    """The questions to which the answer is certainly yes."""
    facts = []
    for question in questions:
        code, low, high = question
        if (number := evaluate(code, integers, ())) is None:
            continue
        # A size of -1 is the natural one, which the code for any other size would refuse.
        if low == high == -1:
            holds = guard_or_false(number == -1)
        else:
            holds = statically_known_true(number >= low) and statically_known_true(number <= high)
        if holds:
            facts.append(question)
    return tuple(facts)
