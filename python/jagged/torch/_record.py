"""Traces a function on types alone, and writes down its recipe and the form of its result."""

import functools
import json
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._subclasses.fake_tensor import is_fake

import jagged

from .. import _native
from .._core.arrays import Library, Portable, is_shared, to_numpy
from .._core.conventions import Conventions
from .._core.elements import INT64, INT64_MAX, DType, element_of, kind_of, to_dtype
from .._core.feeds import Feed, Formula, holds_feed, identity
from .._core.lookup import Lookup, has_array
from .._core.program_cache import MOST_PROGRAMS
from .._core.replay import BuilderMemory
from .._core.tensor import TracedJagged, trace_result, trace_tensor
from .._core.traced import WEIGHTED, Traced, TracedArray, TracedTensor, TracedValue
from .._core.traced_numbers import TracedNumber, TracedSize, to_feeds
from .._core.tracing import StaticSizes
from .._dialects import ir
from ._arrays import torch_dtype
from ._conventions import TorchConventions
from ._forms import Form, Leaves, assemble, leaves_of
from ._modes import ModalTrace, Modes
from ._recipe import ARITHMETIC, Argument, Code, Recipe, count_parts, encode
from ._symbols import Question
from ._tables import TensorTable


class Plan(NamedTuple):
    recipe: str
    # Its leaves name places among the op's tensors and then its outputs. What a result shares with
    # an input is thus never an output.
    result: Form
    # The tensors and tables that the function closes over, which follow those of its arguments.
    captured: tuple[torch.Tensor | Lookup, ...]
    # Whether it holds for later calls, which it does not if an array was captured.
    is_reusable: bool
    # The questions about its integers whose answer it has taken to be no.
    questions: tuple[Question, ...]
    # The places of the tensors that no gradient reaches, if the function stops any.
    detached: tuple[int, ...]
    enables_grad: bool
    # Whether recording it drew from PyTorch's generators. Only compiled code finds that out.
    draws: bool = False


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def describe_results(source: str) -> dict[str, Any]:
    """As lib/CAPI/Results.cpp has it."""
    return json.loads(_native.describe_results(source))  # type: ignore[no-any-return]


def parts_of(result: TracedValue) -> list[TracedValue]:
    return [result.values, *result.nested_offsets] if isinstance(result, TracedJagged) else [result]


class Recorder(ModalTrace):
    """Its leaves are samples, of which only the class counts, and whether an array is empty."""

    sees_arguments = False

    def __init__(
        self,
        conventions: Conventions,
        facts: Collection[Question],
        memory: BuilderMemory | None = None,
    ) -> None:
        super().__init__([], memory)
        self.conventions, self._facts = conventions, facts
        self.questions: list[Question] = []
        self.captured: list[torch.Tensor | Lookup] = []
        self._leaf_codes: list[Code] = []
        self._arguments: dict[ir.Value, Argument] = {}
        self._levels: list[str] = []
        self._checks: list[Code] = []
        self._stand_ins: dict[int, tuple[object, Any]] = {}

    def _add_leaf(self, kind: str, sample: object) -> Feed:
        self._leaf_codes.append((kind, sum(own == kind for own, _ in self._leaf_codes)))
        self._leaves.append(sample)
        return _native.Leaf(len(self._leaves) - 1)

    def add_input(self, form: Form) -> Any:
        kind, *details = form
        if kind == "table":
            array = self.add_input(("tensor", INT64, 1)) if has_array(details[0]) else None
            return TensorTable(details[0], array)
        if kind in ("integer", "real"):
            return TracedNumber(self._add_leaf(kind, 1 if kind == "integer" else 1.0))
        return self._add_tensor(*details)

    def _add_tensor(
        self,
        dtype: object,
        ndim: int,
        is_empty: bool = False,
        levels: str = "",
        offsets: torch.dtype = torch.int64,
        is_weighted: bool = False,
    ) -> TracedTensor:
        own = to_dtype(dtype)
        kind = ir.Type(element_of(own).mlir, (ir.DYNAMIC,) * ndim, levels, 8 * offsets.itemsize)
        value = self.builder.insert_argument(kind, False, False)
        feed = self._add_leaf("tensor", np.empty([int(not is_empty)] * ndim))
        self._arguments[value] = Argument(self._leaf_codes[-1])
        self._levels.append(levels)
        self.note_input(value, kind_of(own) in "fc")
        tensor = trace_result(self, value, own, None, True)
        tensor._feed = tensor._source = feed
        tensor._marks = WEIGHTED * is_weighted
        return tensor

    def _encode(self, value: object, computed: list[TracedValue] | None = None) -> Code:
        def refer(leaf: object) -> Code:
            if isinstance(leaf, _native.Leaf):
                return self._leaf_codes[leaf.position]
            if isinstance(leaf, TracedValue) and computed is not None:
                computed.append(leaf)
                return "result", len(computed) - 1
            raise TypeError(f"jagged.torch cannot record a {type(leaf).__name__}")

        return encode(value, refer)

    def add_argument(
        self, kind: ir.Type, storage: Sequence[tuple[Feed, DType]], *_: bool, **__: bool
    ) -> ir.Value:
        value = self.builder.insert_argument(kind, False, False)
        self._arguments[value] = Argument(self._encode(storage[0][0]), (), kind.element, kind.shape)
        self.note_input(value, False)
        return value

    def stand_in_for(self, captured: object) -> Any:
        is_array = is_shared(captured) and type(captured) is not Portable
        if not is_array and not isinstance(captured, jagged.JaggedTensor | Lookup):
            return None
        # `torch.export` puts fakes in place of a module's own tensors. Others get no gradient.
        if is_array and id(captured) not in self._stand_ins and not is_fake(captured):
            to_numpy(captured)
        if is_array and not (is_fake(captured) and torch.is_inference(captured)):
            self.fingerprints.take(captured)
        for array in captured._storage if isinstance(captured, jagged.JaggedTensor) else ():
            self.fingerprints.take(array)
        if id(captured) not in self._stand_ins:
            leaves = Leaves()
            self._stand_ins[id(captured)] = captured, self.add_input(leaves.take(captured))
            self.captured += leaves.tensors
            self.has_captures |= not isinstance(captured, Lookup)
        return self._stand_ins[id(captured)][1]

    def add_table(self, table: Feed, device: Library) -> ir.Value:
        is_captured = isinstance(table, Formula) and table.function is identity
        return super().add_table(
            self.stand_in_for(table([]))._feed() if is_captured else table, None
        )

    def sample(self, feed: Feed) -> Any:
        """A computed number is 1 too, since it may yet be a divisor."""
        if not isinstance(feed, Formula):
            return super().sample(feed)

        def resolve(value: object) -> object:
            if type(value) is tuple:
                return tuple(map(resolve, value))
            return self.sample(value) if isinstance(value, Feed) else value

        found = feed.function(*map(resolve, feed.arguments))
        kind: Callable[..., object] = type(found)
        return kind(1) if feed.function in ARITHMETIC.values() else found

    def specialize(self, array: TracedTensor, which: Collection[StaticSizes]) -> ir.Value:
        if isinstance(array, TracedArray) and isinstance(array._feed, _native.Leaf):
            code = self._leaf_codes[array._feed.position]
            value, own = next(pair for pair in self._arguments.items() if pair[1].code == code)
            self._arguments[value] = own._replace(static=sorted({*own.static, *which}))
            return array._value
        return super().specialize(array, which)

    def is_within(self, number: object, low: float, high: float) -> bool:
        if not isinstance(number, TracedNumber):
            return super().is_within(number, low, high)
        low, high = max(low, -INT64_MAX - 1), min(high, INT64_MAX)
        if low > high or self.class_of(number) is not int:
            return False
        question = self._encode(number.feed), int(low), int(high)
        if question not in self._facts:
            self.questions.append(question)
        return question in self._facts

    def check_first(self, check: Formula) -> None:
        if holds_feed(check.arguments):
            self._checks.append(self._encode(check))
        else:
            check([])

    def to_result(self, leaf: object) -> TracedValue:
        if isinstance(leaf, TracedNumber):
            if issubclass(self.class_of(leaf), float | np.floating):
                raise TypeError("a function under jagged.torch.jit cannot compute a Python float")
            return TracedSize(self, self.size(leaf, "a result"))
        return leaf if isinstance(leaf, TracedSize) else trace_tensor(self, leaf)

    def count_inputs(self, tensors: int | None = None) -> int:
        """Of the op's list, for so many dense and jagged tensors or else for all."""
        return sum(map(count_parts, self._levels[:tensors]))

    def find_places(self, parts: list[TracedValue]) -> list[int | None]:
        """For each part that is one of the op's tensors, which."""
        source = self.builder.source(list(map(self.value_of, parts)), False)
        arguments, places = list(self._arguments.values()), list[int | None]()
        for result in describe_results(source)["results"]:
            number, axis = result.get("argument") or (None, 0)
            tag, tensor, *_ = ("", 0) if number is None else arguments[number].code
            places.append(self.count_inputs(tensor) + axis if tag == "tensor" else None)
        return places

    def write(self, outputs: list[TracedValue], kept: list[TracedValue], is_window: bool) -> str:
        """`kept` are the parts that are no outputs. What makes them may still check something."""
        for part in outputs:
            if isinstance(part, TracedTensor):
                torch_dtype(part.dtype)
        results = [*outputs, *kept]
        for function, given in self.later_checks:
            self._checks.append(self._encode(Formula(function, *to_feeds(given)), results))
        source = self.builder.source(list(map(self.value_of, results)), False)
        arguments = list(self._arguments.values())
        return Recipe(
            source, self._levels, arguments, self._checks, len(outputs), is_window
        ).write()

    def plan(self, result: object, is_window: bool) -> Plan:
        forms, traced = dict[int, Form](), dict[int, TracedValue]()
        for leaf in leaves_of(result):
            if isinstance(leaf, TracedNumber) and isinstance(leaf.feed, _native.Leaf):
                forms[id(leaf)] = self._leaf_codes[leaf.feed.position]
            elif isinstance(leaf, Traced | jagged.JaggedTensor) or is_shared(leaf):
                traced[id(leaf)] = self.to_result(leaf)
        groups = {key: parts_of(value) for key, value in traced.items()}
        shared = iter(self.find_places([part for group in groups.values() for part in group]))
        first, outputs, kept = self.count_inputs(), list[TracedValue](), list[TracedValue]()
        for key, value in traced.items():
            places = []
            for part, place in zip(groups[key], shared, strict=False):
                is_output = place is None or (is_window and not outputs)
                places.append(first + len(outputs) if is_output else place)
                (outputs if is_output else kept).append(part)
            forms[key] = "size", tuple(places)
            if isinstance(value, TracedTensor):
                forms[key] = (
                    "detached" if self.reach_of(value) == frozenset() else "tensor",
                    tuple(places),
                    value._type.levels,
                    value._marks & WEIGHTED > 0,
                )
        recipe, form = self.write(outputs, kept, is_window), _form_of(result, forms)
        questions = tuple(dict.fromkeys(self.questions))
        modes = self._find_detached(list(traced.values())), self.enables_grad
        return Plan(recipe, form, tuple(self.captured), not self.has_captures, questions, *modes)

    def _find_detached(self, results: list[TracedValue]) -> tuple[int, ...]:
        floats = [x for x in results if isinstance(x, TracedTensor) and kind_of(x.dtype) in "fc"]
        reaches = list(map(self.reach_of, floats))
        return tuple(
            self.count_inputs(own.code[1])
            for value, own in self._arguments.items()
            if floats and not own.element and all(r is not None and value not in r for r in reaches)
        )


def _form_of(value: object, forms: dict[int, Form]) -> Form:
    def each(items: Collection[object]) -> tuple[Form, ...]:
        return tuple(_form_of(item, forms) for item in items)

    if id(value) in forms:
        return forms[id(value)]
    if isinstance(value, jagged.KeyedJaggedTensor):
        return "keyed", value._keys, each(value._parts)
    if isinstance(value, jagged.QuantizedRows):
        return "quantized", value.bits, each([value.data])
    if isinstance(value, tuple | list):
        return "sequence", type(value), each(value)
    if isinstance(value, dict):
        return "dict", tuple(value), each(value.values())
    return "literal", value


def record(
    function: Callable[..., object], call: Form, is_window: bool, memory: BuilderMemory | None
) -> Plan:
    """`call` has the form of the arguments, what is known of them, and PyTorch's settings."""
    arguments, facts, floats, autocast, device, has_grad = call
    is_upcast = bool(autocast) and device == "cuda"
    recorder = Recorder(TorchConventions(floats, autocast, is_upcast), facts, memory)
    # The package's own functions have no grad mode, and leave the modes alone.
    modes = None if has_grad is None else Modes(autocast, device, has_grad)
    if modes:
        recorder.follow(modes)
    args, kwargs = assemble(arguments, recorder.add_input)
    with modes.enter() if modes else nullcontext(), recorder.activate():
        return recorder.plan(function(*args, **kwargs), is_window)
