"""The fake rule: it evaluates, on PyTorch's symbols, the sizes that the dialect gives for a recipe.

None stands for a size that depends on the data. Where an output has one, it is an unbacked symbol.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_free_unbacked_symbols

from .._core.elements import dtype_named
from .._core.program_cache import MOST_PROGRAMS
from ._arrays import Integer, device_of, size_tensor, torch_dtype
from ._recipe import Recipe, add_residuals, read
from ._record import describe_results
from ._symbols import evaluate

_OPS: dict[str, Callable[..., Any]] = {
    **{"addi": operator.add, "subi": operator.sub, "muli": operator.mul},
    **{"divui": operator.floordiv, "floordivsi": operator.floordiv},
    **{"maxsi": torch.sym_max, "minsi": torch.sym_min},
    **{name: getattr(operator, name.removeprefix("s")) for name in ("eq", "ne", "slt", "sgt")},
}


def _select(condition: Any, then: Integer | None, otherwise: Integer | None) -> Integer | None:
    if condition is not None and guard_or_false(condition):
        return then
    return otherwise if condition is not None and guard_or_false(torch.sym_not(condition)) else None


def _broadcast(*sizes: Integer | None) -> Integer | None:
    """As in PyTorch, a size that depends on the data is taken not to be 1."""
    others = [size for size in sizes if size is None or not guard_or_false(size == 1)]
    known = [size for size in others if size is not None]
    for size in known[1:]:
        torch._check(size == known[0], lambda: f"cannot broadcast the sizes {known}")
    return min(known, key=has_free_unbacked_symbols, default=None) if others else 1


def find_sizes(
    recipe: Recipe,
    steps: list[list[Any]],
    groups: list[Sequence[Tensor]],
    integers: Sequence[Integer],
) -> list[Any]:
    """What each step gives. `groups` has the parts of each tensor."""
    found = list[Any]()

    def size_of(argument: int, axis: int) -> Integer | None:
        tag, *content = recipe.arguments[argument].code
        if tag != "tensor":
            shape = content[0][2] if tag == "constant" else [len(content[0]) - 1]
            return shape[axis] if tag in ("constant", "list") and axis < len(shape) else None
        values, *offsets = groups[content[0]]
        return [*(level.shape[0] - 1 for level in offsets), *values.shape][axis]

    def take(name: str, *inputs: int) -> Any:
        if name in ("number", "size"):
            return inputs[0] if name == "number" else size_of(*inputs)
        if name == "argument":
            return evaluate(recipe.arguments[inputs[0]].code, integers, [g[0] for g in groups])
        operands = [found[place] for place in inputs]
        if name in ("select", "broadcast"):
            return (_select if name == "select" else _broadcast)(*operands)
        is_known = name in _OPS and all(operand is not None for operand in operands)
        return _OPS[name](*operands) if is_known else None

    for step in steps:
        found.append(take(*step))
    return found


@functools.lru_cache(MOST_PROGRAMS)
def add_known_residuals(text: str) -> str:
    """Only if their sizes follow from those of the inputs. Others would break the graph."""
    recipe = read(saving := add_residuals(text))
    described, known = describe_results(recipe.source), list[bool]()
    for name, *inputs in described["steps"]:
        is_given = name in ("number", "size")
        known.append(is_given or (name in (*_OPS, "broadcast") and all(known[n] for n in inputs)))
    residuals = recipe.pick_outputs(described["results"])[recipe.output_count :]
    return saving if all(known[place] for own in residuals for place in own["shape"]) else text


def make_outputs(
    recipe: Recipe, tensors: list[Tensor], integers: Sequence[Integer]
) -> list[Tensor]:
    def settle(*sizes: Integer | None, least: int = 0) -> list[Integer]:
        new = torch.library.get_ctx().new_dynamic_size
        return [new(min=least) if size is None else size for size in sizes]

    described, outputs = describe_results(recipe.source), list[Tensor]()
    found = find_sizes(recipe, described["steps"], recipe.group(tensors), integers)
    for result in recipe.pick_outputs(described["results"]):
        if "number" in result:
            number = found[result["number"]]
            parts = [None if number is None else torch.sym_max(n * number, 0) for n in (1, -1)]
            outputs.append(size_tensor(*settle(parts[0], 0 if result["is_size"] else parts[1])))
            continue
        shape = [found[place] for place in result["shape"]]
        if recipe.is_window and not outputs:
            count = shape[0] if len(shape) == tensors[0].ndim else 1
            outputs.append(size_tensor(*settle(None, count)))
        else:
            dtype = torch_dtype(dtype_named(result["element"]))
            sizes = settle(*shape, least=int(result["is_offsets"]))
            outputs.append(torch.empty(sizes, dtype=dtype, device=device_of(tensors)))
    return outputs
