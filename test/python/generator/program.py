"""A program is steps, each with a meaning and a text. A step with no text draws an argument."""

import dataclasses
from collections.abc import Callable

import numpy as np

from .ragged import Ragged, require
from .value_types import Type


@dataclasses.dataclass(eq=False)
class Value:
    type: Type
    step: "Step"
    # The reference does not know its contents, only what the ops that use it give.
    is_opaque: bool = False
    is_strided: bool = False
    # The reference knows it only within rounding.
    is_rough: bool = False


@dataclasses.dataclass(eq=False)
class Step:
    name: str
    operands: list
    # Gives the list of results, from a case and the operands' values.
    compute: Callable
    # `$0` and so on stand for the operands.
    text: str = ""
    results: list = dataclasses.field(default_factory=list)

    def evaluate(self, case):
        with np.errstate(all="ignore"):
            found = self.compute(case, *(case.values[operand] for operand in self.operands))
        return [x.settled() if isinstance(x, Ragged) else x for x in found]


@dataclasses.dataclass(frozen=True)
class Program:
    steps: list
    results: list
    # Results of ops that are passed as arguments instead.
    cuts: frozenset = frozenset()

    def is_argument(self, value):
        return value in self.cuts or not value.step.text

    def live_values(self):
        live = set(self.results)
        for step in reversed(self.steps):
            if any(value in live and not self.is_argument(value) for value in step.results):
                live.update(step.operands)
        return [value for step in self.steps for value in step.results if value in live]

    def arguments(self):
        return list(filter(self.is_argument, self.live_values()))

    def ops(self):
        made = [value for value in self.live_values() if not self.is_argument(value)]
        return list(dict.fromkeys(value.step for value in made))

    def evaluate(self, case):
        for step in self.steps:
            for value, found in zip(step.results, step.evaluate(case), strict=True):
                require(value.type.admits(found))
                case.values[value] = found

    def __str__(self):
        names = {value: f"%arg{at}" for at, value in enumerate(self.arguments())}
        arguments = [
            f"{name}: {value.type}{' {jagged.strided}' * value.is_strided}"
            for value, name in names.items()
        ]
        lines = []
        for number, step in enumerate(self.ops()):
            text = step.text
            for at, operand in reversed(list(enumerate(step.operands))):
                text = text.replace(f"${at}", names[operand])
            own = {value: f"%r{number}_{at}" for at, value in enumerate(step.results)}
            lines.append(f"  {', '.join(own.values())} = {text}")
            names = own | names
        types = ", ".join(str(value.type) for value in self.results)
        lines.append(f"  return {', '.join(names[value] for value in self.results)} : {types}")
        return "\n".join([f"func.func @main({', '.join(arguments)}) -> ({types}) {{", *lines, "}"])
