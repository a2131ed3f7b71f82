"""Replaces each of our ops in an exported program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
import torch
from torch import Tensor
from torch.fx.experimental import _config
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.utils._python_dispatch import _disable_current_modes

from ..._core.elements import dtype_named, to_dtype
from .._arrays import Integer, device_of, share, size_tensor, torch_dtype
from .._fake import find_sizes
from .._import.function import UnsupportedError
from .._import.importer import find_source_line
from .._migration import migrate
from .._recipe import Argument, Code, Recipe, decode, read
from .._record import describe_results
from .._symbols import evaluate
from . import (  # noqa: F401 (they register their rules)
    compute_rules,
    index_rules,
    layout_rules,
    product_rules,
    structure_rules,
    table_rules,
    upstream_rules,
)
from .interpreter import RULES, Frame, Type, list_ops
from .numbers import make_constant, most, require, to_size, to_tensor
from .rows import Rows, resize, with_rank


class _Call:
    """One call of a custom op, which `run` computes in PyTorch's own ops."""

    def __init__(self, text: str, tensors: list[Tensor], integers: Any, reals: Any) -> None:
        self._recipe: Recipe = read(migrate(text, integers))
        self._numbers = {"integer": integers or (), "real": reals}
        self._groups = self._recipe.group(tensors)
        self._values = [group[0] for group in self._groups]

    def _evaluate(self, code: Code) -> Integer | None:
        return evaluate(code, self._numbers["integer"], self._values)

    def _compute(self, code: Code) -> Any:
        def find(kind: str, number: int) -> object:
            given = self._values[number] if kind == "tensor" else self._numbers[kind][number]
            if isinstance(given, torch.SymInt | torch.SymFloat):
                raise UnsupportedError("a dynamic size is used as an element")
            return given

        return decode(code, find)([])

    def _read_argument(self, argument: Argument, kind: Type) -> Any:
        if not argument.element:
            values, *offsets = self._groups[argument.code[1]]
            if self._recipe.is_window and argument.code[1] == 0:
                # Each entry is its own number, so the result tells where it lies.
                values = with_rank(torch.arange(values.shape[0]), values.ndim)
                return Rows(values, tuple(own.long() for own in offsets))
            return Rows(values.to(kind.dtype), tuple(own.long() for own in offsets))
        number = self._evaluate(argument.code)
        if number is not None and argument.element == "index":
            return number
        if argument.code[0] in ("operand", "elements") and kind.shape is None:
            number = self._evaluate(argument.code[1])
        if isinstance(number, torch.SymInt):
            return to_tensor(number).to(kind.dtype)
        given = self._compute(argument.code)
        if isinstance(given, Tensor):
            return given
        return _make_constant(np.asarray(given), kind)

    def _check(self, code: Code, results: Sequence[Any]) -> None:
        def find(own: Code) -> Any:
            is_result = isinstance(own, list) and own[0] == "result"
            return results[own[1]] if is_result else self._evaluate(own)

        if code[0] == "equal":
            first, *others = map(find, code[2:])
            for other in others if first is not None else ():
                require(other is None or first == other, "sizes that agree")
        elif code[0] in ("count", "divisor", "reach") and (n := find(code[-1])) is not None:
            holds = {"count": n >= 0, "divisor": n != 0, "reach": n >= -1}
            require(holds[code[0]], f"a valid {code[0]}")

    def run(self) -> list[Tensor]:
        recipe, block = self._recipe, list_ops(self._recipe.source)
        types = [Type(*kind) for _, kind in block["arguments"]]
        results = Frame().run(block, list(map(self._read_argument, recipe.arguments, types)))
        for code in recipe.checks:
            self._check(code, results)
        described = describe_results(recipe.source)
        # PyTorch would simplify these for sizes from 2 on.
        steps = [
            ["unknown"] if s[0] in ("maxsi", "minsi", "select") else s for s in described["steps"]
        ]
        sizes = find_sizes(recipe, steps, self._groups, self._numbers["integer"])
        outputs = []
        for found, own in zip(results[: recipe.output_count], described["results"], strict=False):
            if "number" in own:
                number = found if sizes[own["number"]] is None else sizes[own["number"]]
                parts = [number, 0] if own["is_size"] else [most(number, 0), most(-number, 0)]
                outputs.append(size_tensor(*map(to_size, parts)))
            elif recipe.is_window and not outputs:
                count = found.shape[0] if found.ndim == self._values[0].ndim else 1
                start = resize(found.reshape(found.numel()), 1)[0]
                outputs.append(size_tensor(to_size(start), count))
            else:
                shape = [sizes[place] for place in own["shape"]]
                dtype = torch_dtype(dtype_named(own["element"]))
                outputs.append(_give_shape(found, shape).to(dtype))
        return outputs or [size_tensor()]


def _make_constant(array: Any, kind: Type) -> Any:
    if kind.element == "index" and kind.shape is None:
        return int(array)
    with _disable_current_modes():
        numbers = share(np.array(array).view(to_dtype(kind.dtype))).tolist()
    return make_constant(numbers, kind.dtype).reshape(array.shape)


def _give_shape(found: Tensor, shape: Sequence[Integer | None]) -> Tensor:
    """The rest of the program has been traced with those sizes, and with no strides or aliases."""
    for size, known in zip(found.shape, shape, strict=True):
        if known is not None:
            torch._check(size == known)
    return found.clone(memory_format=torch.contiguous_format)


def _decompose_op(text: str, tensors: list[Tensor], integers: Any, reals: Any) -> list[Tensor]:
    # A size that is 0 or 1 for the example may be any other later.
    with device_of(tensors), _config.patch(backed_size_oblivious=True):
        return _Call(text, tensors, integers, reals).run()


def _find_missing(block: dict[str, Any]) -> str | None:
    for op in block["ops"][:-1]:
        inner = (_find_missing(region) for region in op["regions"] if region)
        if missing := op["name"] if op["name"] not in RULES else next(filter(None, inner), None):
            return missing
    return None


def decompose(program: torch.export.ExportedProgram) -> torch.export.ExportedProgram:
    """The same program in PyTorch's own ops, for ONNX, torch-mlir, IREE and other runtimes.

    Dynamic sizes stay dynamic. An op that it has no rule for raises `NotImplementedError`, with
    that op's name and source line.
    """
    if not isinstance(program, torch.export.ExportedProgram):
        raise TypeError(f"expected a program of torch.export, but got a {type(program).__name__}")
    inputs = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    if any(isinstance(x, Tensor) and x.is_nested for x in inputs):
        raise UnsupportedError("PyTorch cannot rewrite a program that takes a nested tensor")
    if (mode := torch._guards.detect_fake_mode(inputs)) and mode.shape_env:
        # ONNX export of a program with these symbols leaves some behind.
        mode.shape_env.pending_fresh_unbacked_symbols.clear()
        if any(guard.expr.has(sympy.Float) for guard in mode.shape_env.guards):
            raise UnsupportedError(
                "export has fixed a float that comes of a dynamic size, and other runtimes would "
                "not check that; pass it as torch.scalar_tensor(number)"
            )
    ops = {}
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
            if getattr(node.target, "namespace", "") != "jagged":
                continue
            missing: str | None = str(node.target)
            if node.target._schema.arguments[0].name == "recipe" and "pullback" not in str(missing):
                recipe = read(migrate(node.args[0], node.args[2]))
                missing = (
                    "a gradient" if recipe.pullbacks else _find_missing(list_ops(recipe.source))
                )
            if missing:
                file, line = find_source_line(node)
                raise UnsupportedError(f"{file}:{line}: there is no rule for {missing}")
            ops[node.target] = _decompose_op
    program = program.run_decompositions(ops)
    # Loading would warn of the sizes that only the replaced ops had.
    used = free_symbols([node.meta.get("val") for node in program.graph.nodes])
    for symbol in [own for own in program.range_constraints if not own.free_symbols & used]:
        del program.range_constraints[symbol]
    return program
