"""A program that is being made, together with the value of everything in it on several inputs.

An op's other operands are drawn to fit those values. An input that an op is unfit for is dropped,
and so is the op if too few are left. Result types are the compiler's, and must admit the values.
"""

import contextlib
import random

import numpy as np
from jagged import _native

from . import storage, value_types
from .cases import Case, as_integers
from .elements import ELEMENTS, random_element
from .program import Step, Value
from .ragged import Unfit, dense, number, require
from .value_types import INDEX, Type

SIZES = [
    "no rows",
    "tiny",
    "empty rows",
    "small",
    "small",
    "full rows",
    "vector tails",
    "several blocks",
]
FEWEST_CASES = 4


def i64_array(numbers):
    return f"array<i64{': ' * bool(numbers)}{', '.join(map(str, numbers))}>"


def enum(choice, choices):
    return f"{choices.index(choice)} : i32"


class Sketch:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        sizes = [*SIZES, self.rng.choice(["many rows", "huge row"])]
        self.cases = [Case([seed, at], size) for at, size in enumerate(sizes)]
        self.steps = []
        # What later ops may take, and what they do best to share: sizes and fills.
        self.pool, self.scalars = [], []
        # Results that the reference knows only within rounding, and so no later op takes.
        self.rough = []
        self._builder = _native.Builder()

    def chance(self, chance):
        return self.rng.random() < chance

    def values(self, value):
        return [case.values[value] for case in self.cases]

    @contextlib.contextmanager
    def attempt(self):
        """Takes back all that was added if it turns out to be unfit."""
        before = [list(part) for part in (self.cases, self.steps, self.pool, self.scalars)]
        try:
            yield
        except Unfit:
            self.cases, self.steps, self.pool, self.scalars = before

    def _add(self, step, find_types):
        found = {}
        for case in self.cases:
            with contextlib.suppress(Unfit):
                found[case] = step.evaluate(case)
        require(len(found) >= FEWEST_CASES)
        self.cases = list(found)
        step.results = [Value(type, step) for type in find_types(list(found.values()))]
        for case, results in found.items():
            for value, x in zip(step.results, results, strict=True):
                assert value.type.admits(x), f"{step.name} is said to give {value.type}, not {x}"
                case.values[value] = x
        self.steps.append(step)
        return step.results

    def argument(self, element, draw, *given, type=None, offsets=None):
        """`draw(case, *given)` gives its value. By default its type says some of what holds."""
        offsets = offsets or self.rng.choice(["i64", "i32"])

        def find_type(found):
            known = type or value_types.strongest([x for [x] in found], element, offsets)
            return [known if type else known.weakened(self.rng, 0.6)]

        def store(case, *values):
            x = draw(case, *values).settled()
            require(value.type.admits(x))
            return [storage.windowed(x, value.type, case) if x.depth else x]

        step = Step("argument", list(given), lambda *operands: [draw(*operands)])
        [value] = self._add(step, find_type)
        step.compute = store
        for case in self.cases if value.type.depth else []:
            case.values[value] = storage.windowed(case.values[value], value.type, case)
        value.is_strided = value.type.kind in ("dense", "jagged") and self.chance(0.08)
        return value

    def root(self, is_uniform=False):
        [depth] = self.rng.choices(range(4), [15, 66, 16, 3])
        type = value_types.random_type(self.rng, random_element(self.rng), depth)
        if is_uniform:
            type = type._replace(axes=tuple(axis._replace(is_uniform=True) for axis in type.axes))
        self.pool.append(self.argument(type.element, lambda case: case.tensor(type), type=type))
        return self.pool[-1]

    def integers(self, element, draw, *given):
        return self.argument(element, lambda *x: dense(as_integers(draw(*x), element)), *given)

    def number(self, draw, *given, element="index"):
        type = Type("scalar", element)
        return self.argument(element, lambda *x: number(draw(*x)), *given, type=type)

    def constant(self, numbers, element="index"):
        array = np.asarray(numbers, ELEMENTS[element].dtype)
        type, text = Type("scalar", element), str(np.asarray(numbers).tolist())
        if array.ndim:
            type, text = value_types.strongest([dense(array)], element), f"dense<{text}>"
        text = f"arith.constant {text} : {type}"
        return self.written("arith.constant", text, [], lambda: dense(array), type, shared=False)

    def size(self, least, most):
        """An index that is a constant, an argument, or one that is there already."""
        fitting = [
            value
            for value in self.scalars
            if value.type == INDEX and all(least <= int(x) for x in self.values(value))
        ]
        if fitting and self.chance(0.4):
            return self.rng.choice(fitting)
        if self.chance(0.4):
            self.scalars.append(self.constant(self.rng.randint(least, most)))
        else:
            self.scalars.append(self.number(lambda case: case.between(least, most)))
        return self.scalars[-1]

    def scalar(self, element):
        type = Type("scalar", element)
        earlier = [value for value in self.scalars if value.type == type]
        if earlier and self.chance(0.6):
            return self.rng.choice(earlier)
        if element in ("i32", "i64", "f32", "f16") and self.chance(0.4):
            choices = [0.0, -0.0, 1.5] if element[0] == "f" else [0, 0, 3]
            self.scalars.append(self.constant(self.rng.choice(choices), element))
        else:
            draw = lambda case: case.array(element, ())  # noqa: E731
            self.scalars.append(self.argument(element, draw, type=type))
        return self.scalars[-1]

    def pick(self, fits):
        """Mostly the newest value whose type fits, which makes chains, and otherwise any."""
        fitting = [value for value in self.pool if fits(value.type)]
        require(fitting)
        return fitting[-1] if self.chance(0.8) else self.rng.choice(fitting)

    def tensor(self, kinds=None, least_rank=1):
        return self.pick(
            lambda type: (
                type.kind in ("dense", "jagged")
                and least_rank <= type.rank <= 5
                and (not kinds or type.element_kind in kinds)
            )
        )

    def jagged(self):
        return self.pick(lambda type: type.kind == "jagged")

    def _share(self, results, shared):
        for value in results if shared else []:
            self.pool.append(value)
            if value.type == INDEX:
                self.scalars.append(value)
        return results[0] if len(results) == 1 else results

    def written(self, name, text, operands, compute, type, shared=True):
        """An op that does not infer its type. With a list of types, `compute` gives a list."""
        listed = (lambda found: found) if isinstance(type, list) else lambda found: [found]
        step = Step(name, operands, lambda _, *values: listed(compute(*values)), text)
        return self._share(self._add(step, lambda _: listed(type)), shared)

    def rough_op(self, *arguments, **options):
        self.rough.append(self.op(*arguments, shared=False, **options))
        self.rough[-1].is_rough = True

    def infer(self, operands, add, count=1):
        stand_ins = [self._builder.add_argument(str(value.type), False) for value in operands]
        first = add(self._builder, stand_ins)
        return [value_types.parse(self._builder.type_of(first + at)) for at in range(count)]

    def op(self, name, groups, compute, *, sized=False, retype=None, shared=True, **attributes):
        """Each of `groups` is an operand, None or a list, and `compute` is given them so."""
        lists = [group if isinstance(group, list) else [group] * bool(group) for group in groups]
        operands = [operand for group in lists for operand in group]
        if sized:
            attributes["operandSegmentSizes"] = i64_array([*map(len, lists)]).replace("i64", "i32")
        entries = ", ".join(f"{key} = {text}" for key, text in attributes.items() if text)

        def regroup(_, *values):
            left = iter(values)
            found = compute(
                *(
                    [next(left) for _ in group] if isinstance(group, list) else group and next(left)
                    for group in groups
                )
            )
            return found if type(found) is list else [found]

        def find_types(found):
            def add(builder, stand_ins):
                return builder.add_op(f"jagged.{name}", stand_ins, f"{{{entries}}}")

            types = self.infer(operands, add, len(found[0]))
            if len(types) == 1 and self.chance(0.15):
                types = [types[0].weakened(self.rng)]
            return [retype(types[0])] if retype else types

        step = Step(f"jagged.{name}", operands, regroup)
        results = self._add(step, find_types)
        step.text = (
            f'"jagged.{name}"({", ".join(f"${at}" for at in range(len(operands)))}) {{{entries}}}'
            f" : ({', '.join(str(value.type) for value in operands)})"
            f" -> ({', '.join(str(value.type) for value in results)})"
        )
        return self._share(results, shared)
