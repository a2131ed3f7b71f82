"""Calls a function of jagged ops as one custom op. TorchDynamo traces this file."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import torch
from torch import Tensor

from .._core.captures import Captures, list_generators, random_state
from .._core.jit import Jitted, list_names, name_of
from .._core.replay import BuilderMemory
from .._ops import imported
from . import _tables
from ._arrays import Integer, device_of
from ._custom_ops import CustomOp, define, run_eagerly
from ._dispatch import is_jitting, is_recorded, is_unobserved
from ._fake import add_known_residuals
from ._forms import Form, Leaves, Literal, assemble, literals_of
from ._guards import before_each_call, has_guards
from ._record import record
from ._symbols import Question, find_facts
from ._tensor import JaggedTensor
from ._waits import waits

_FLOATS = {getattr(torch, name): name for name in ("bfloat16", "float16", "float32", "float64")}
_MOST_PLANS = 512
_plan_numbers = itertools.count()
_CONSTANTS = frozenset([int, float, str, type(None)])
_fused = define("fused")


# After a graph break, TorchDynamo would try to compile the package's own code.
_record = torch.compiler.disable(record)
_watch, _renew = torch.compiler.disable(Captures), torch.compiler.disable(Captures.renew)
_random_state = torch.compiler.disable(random_state)
_draw_eagerly = torch.compiler.disable(
    lambda function, args, kwargs: function(*args, **kwargs),
    reason="a jitted function draws random numbers; for a whole graph, pass them as an argument",
)
_waits = torch.compiler.assume_constant_result(lambda recipe: waits(recipe))
_add_known_residuals = torch.compiler.assume_constant_result(lambda text: add_known_residuals(text))


def _find_modes(tensors: list[Any]) -> tuple[str, str, bool | None]:
    """The name of autocast's dtype and the kind of device, if it is on for these tensors."""
    for kind in ("cpu", "cuda") if torch._C._is_any_autocast_enabled() else ():
        if torch.is_autocast_enabled(kind) and device_of(tensors).type == kind:
            return _FLOATS[torch.get_autocast_dtype(kind)], kind, None
    return "", "", None


def _find_user_modes(tensors: list[Any]) -> tuple[str, str, bool | None]:
    """Also the grad mode. The function may turn autocast on, so the device always counts."""
    kind = "cpu"
    for tensor in tensors:
        if not getattr(tensor, "is_cpu", True):
            kind = tensor.device.type
            break
    is_on = kind in ("cpu", "cuda") and torch.is_autocast_enabled(kind)
    return _FLOATS[torch.get_autocast_dtype(kind)] if is_on else "", kind, torch.is_grad_enabled()


class Operator:
    """With `is_window`, the result's values are a slice or an entry of its first argument's."""

    _may_capture = False
    _memory: BuilderMemory | None = None
    # The same function, which begins with the grad mode off in an op that has it on.
    _from_no_grad: "Operator"
    _from_inference: "Operator"

    def __init__(self, op: CustomOp, function: Callable[..., Any], is_window: bool = False) -> None:
        self._op, self._function, self._is_window = op, function, is_window
        self._names: dict[Form, str] = {}

    def _make_plan(self, call: Form) -> str:
        """The attribute that holds the plan. Read from there, its captures are a graph's inputs."""
        return self._names.get(call) or self._record(call)

    # PyTorch 2.11 takes an object as the `self` of such a function, but not as an argument.
    _find_plan = torch.compiler.assume_constant_result(_make_plan)

    def _record(self, call: Form) -> str:
        plan = _record(self._function, call, self._is_window, self._memory)
        name = self._names.get(call) or f"_plan_{next(_plan_numbers)}"
        setattr(self, name, plan)
        self._names[call] = name
        if len(self._names) > _MOST_PLANS:
            vars(self).pop(self._names.pop(next(iter(self._names.copy())), ""), None)
        return name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_jitting():
            args, kwargs = _unwrap((args, kwargs))
            return self._function(*args, **kwargs)
        leaves = Leaves()
        form = leaves.take_call(args, kwargs)
        find_modes = _find_user_modes if self._may_capture else _find_modes
        settings = _FLOATS[torch.get_default_dtype()], *find_modes(leaves.tensors)
        facts: tuple[Question, ...] = ()
        while True:
            plan = getattr(self, self._find_plan((form, facts, *settings)))
            if not plan.questions or not (more := find_facts(plan.questions, leaves.integers)):
                break
            facts += more
        if plan.draws and torch.compiler.is_dynamo_compiling():
            return _draw_eagerly(self, args, kwargs)
        if plan.enables_grad:
            if not torch.compiler.is_dynamo_compiling() and torch.is_inference_mode_enabled():
                with torch.inference_mode(False):
                    return self._from_inference(*args, **kwargs)
            with torch.enable_grad():
                return self._from_no_grad(*args, **kwargs)
        tensors: list[Any] = leaves.tensors
        if plan.captured or leaves.has_tables:
            tensors = _bring_together(tensors, plan.captured)
        if not tensors:
            raise TypeError("an op of jagged.torch needs a tensor among its arguments")
        run, recipe, given = run_eagerly, plan.recipe, tensors
        if plan.detached:
            tensors = [x.detach() if n in plan.detached else x for n, x in enumerate(given)]
        if not is_unobserved(tensors):
            run = self._op.waiting if is_recorded() and _waits(recipe) else self._op.default
            is_training = torch.is_grad_enabled() and not torch.compiler.is_exporting()
            if is_training and any(tensor.requires_grad for tensor in tensors):
                recipe = _add_known_residuals(recipe)
        places = [*given, *run(recipe, tensors, leaves.integers, leaves.reals)]
        if plan.result[0] == "tensor" and not (plan.result[2] or self._is_window):
            return places[plan.result[1][0]]
        return self._assemble(plan.result, places, tensors[0], leaves)

    def _assemble(self, result: Form, places: list[Tensor], first: Tensor, leaves: Leaves) -> Any:
        def leaf(form: Form) -> Any:
            if form[0] in ("integer", "real"):
                return (leaves.integers if form[0] == "integer" else leaves.reals)[form[1]]
            values, *offsets = [places[place] for place in form[1]]
            if form[0] == "size":
                return values.shape[0] - values.shape[1]
            if form[0] == "detached":
                values = values.detach()
            if self._is_window:
                values = _narrow(first, values.shape[0], values.shape[1])
            return JaggedTensor(values, offsets, *form[2:]) if offsets else values

        return assemble(result, leaf)


def _bring_together(given: list[Any], captured: tuple[Any, ...]) -> list[Tensor]:
    """Tables and captured tensors go to the device of the call."""
    tensors = [*given, *captured]
    for place, tensor in enumerate(tensors):
        if not isinstance(tensor, Tensor):
            tensors[place] = _tables.tensor_of(tensor, device_of(tensors))
        elif place >= len(given):
            tensors[place] = tensor.to(device_of(tensors))
    return tensors


def can_run_plain(args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    """Whether the call has one jagged tensor and constants, and needs nothing of PyTorch."""
    x = args[0] if args else None
    return (
        type(x) is JaggedTensor
        and len(x.nested_offsets) == 1
        and not (x.values.requires_grad and torch.is_grad_enabled())
        and is_unobserved([x.values, *x.nested_offsets])
        and _CONSTANTS.issuperset(map(type, (*args[1:], *kwargs.values())))
    )


run_plain = torch.compiler.disable(
    lambda function, args, kwargs: function(args[0]._borrow(), *args[1:], **kwargs)
)


def _narrow(values: Tensor, start: Integer, count: Integer) -> Tensor:
    torch._check(start + count <= values.shape[0])
    return values.narrow(0, start, count)


def _unwrap(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_unwrap, value))
    if type(value) is dict:
        return {name: _unwrap(item) for name, item in value.items()}
    return value.value if isinstance(value, Literal) else value


def _within(mode: Any, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
    with mode():
        return function(*args, **kwargs)


class UserOperator(Operator):
    """Its function is the user's, and so may reach more than its arguments."""

    _may_capture = True

    def __init__(self, function: Callable[..., object], has_twin: bool = True) -> None:
        super().__init__(_fused, function)
        if has_twin:
            self._from_no_grad, self._from_inference = (
                UserOperator(functools.partial(_within, mode, function), False)
                for mode in (torch.no_grad, torch.inference_mode)
            )
        self._memory = BuilderMemory()
        # For each plan that may serve again: what it was recorded with.
        self._captures: dict[str, Captures] = {}

    def _make_plan(self, call: Form) -> str:
        if not has_guards():
            return self._find_reusable(call) or self._record(call)

        def refresh() -> str:
            return self._find_reusable(call) or self._rehearse(call)

        before_each_call(refresh)
        return refresh()

    _find_plan = torch.compiler.assume_constant_result(_make_plan)

    def _find_reusable(self, call: Form) -> str | None:
        captures = self._captures.get(name := self._names.get(call, ""))
        return name if captures is not None and captures.are_unchanged() else None

    def _rehearse(self, call: Form) -> str:
        """Compiling and guards record more often than the code runs, so their draws are undone."""
        states = [(own, own.get_state()) for own in list_generators(torch)]
        name = self._record(call)
        for generator, state in states:
            if not torch.equal(generator.get_state(), state):
                generator.set_state(state)
                setattr(self, name, getattr(self, name)._replace(draws=True))
        return name

    def _record(self, call: Form) -> str:
        captures = _watch(self._function, *literals_of(call[0]))
        state = _random_state() if captures.are_watched else None
        name = super()._record(call)
        captures, is_steady = _renew(captures)
        is_steady &= state is None or state == _random_state()
        kept = {
            own: seen for own, seen in self._captures.items() if own != name and own in vars(self)
        }
        is_reusable = is_steady and captures.are_watched and getattr(self, name).is_reusable
        self._captures = kept | {name: captures} if is_reusable else kept
        return name


class Fused:
    """A function of jagged ops as one differentiable op."""

    def __init__(self, function: Callable[..., object], static_argnames: Iterable[str]) -> None:
        jitted = function if isinstance(function, Jitted) else Jitted(function, ())
        jitted = Jitted(jitted._function, (*jitted._static_names, *static_argnames))
        names = jitted._static_names
        functools.update_wrapper(self, jitted._function, updated=())
        positional = [
            parameter.name
            for parameter in jitted._signature.parameters.values()
            if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]
        self._static = (*names, *(positional.index(name) for name in names if name in positional))
        self._operator = UserOperator(jitted._function)
        self._made_from = function, tuple(static_argnames)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._operator(
            *[Literal(arg) if n in self._static else arg for n, arg in enumerate(args)],
            **{name: Literal(arg) if name in self._static else arg for name, arg in kwargs.items()},
        )

    def __reduce__(self) -> str | tuple[object, ...]:
        return name_of(self) or (Fused, self._made_from)

    def __deepcopy__(self, _: object) -> Self:
        # Like a function, which a copy of a module shares.
        return self


def jit(
    function: Callable[..., object] | None = None, *, static_argnames: Iterable[str] = ()
) -> Callable[..., Any]:
    """As `jagged.jit`, but the program is one op of PyTorch's, and so is its fused gradient.

    `function` may be jitted already.
    """
    names = list_names(static_argnames)
    if function is None:
        return functools.partial(Fused, static_argnames=names)
    return Fused(function, names)


def compile(source: str | bytes | os.PathLike[str], function: str = "main") -> Fused:
    """As `jagged.compile`, but the function is one op of PyTorch's, with its gradient."""
    return Fused(imported.compile(source, function), ())
