"""The ops under `torch.ops.jagged`. They differ only in name, as a recipe says what each does."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._core.program_cache import MOST_PROGRAMS
from ._arrays import Integer, size_tensor
from ._dispatch import is_recorded, is_unobserved, wants_gradient
from ._fake import make_outputs
from ._migration import migrate
from ._recipe import add_residuals, read
from ._run import find_runner
from ._waits import pullback_waits

# AOTInductor passes None for an empty list of integers.
_Integers = Sequence[Integer] | None
_INPUTS = "str recipe, Tensor[] tensors, SymInt[]? integers, float[] reals"
# The alignment that Inductor expects of an op's outputs.
_ALIGNMENT = 16
# A result of these may be an input, and so they stay in compiled code even if nothing uses them.
_KEPT = ("assume", "from_lengths", "from_offsets", "from_row_ids", "fused", "regroup")


class CustomOp(NamedTuple):
    default: Callable[..., Sequence[Tensor]]
    # The overload for a recipe that waits for a GPU. Inductor leaves it out of CUDA graphs.
    waiting: Callable[..., Sequence[Tensor]]


def _standard(tensor: Tensor) -> Tensor:
    """Contiguous and aligned, as the fake rules promise."""
    is_standard = tensor.is_contiguous() and not tensor.data_ptr() % _ALIGNMENT
    return tensor if is_standard else tensor.clone(memory_format=torch.contiguous_format)


def _not_empty(outputs: list[Tensor]) -> list[Tensor]:
    """A constructor may only check its input, but an op with no output cannot be loaded."""
    return outputs or [size_tensor()]


def _forward(recipe: str, tensors: list[Tensor], integers: _Integers, reals: list[float]) -> Any:
    outputs = find_runner(migrate(recipe, integers))(tensors, integers, reals)
    return _not_empty([_standard(output) for output in outputs])


def _fake_forward(recipe: str, tensors: list[Tensor], integers: _Integers, _: object) -> Any:
    return _not_empty(make_outputs(read(migrate(recipe, integers)), tensors, integers or ()))


@functools.lru_cache(MOST_PROGRAMS)
def add_pullback(text: str, wanted: tuple[int, ...], given: tuple[int, ...]) -> str:
    recipe = read(text)
    firsts = [group[0] for group in recipe.group(range(2**63))]
    pullbacks = [*recipe.pullbacks, (list(map(firsts.index, wanted)), list(given))]
    return recipe._replace(levels=recipe.levels + [""] * len(given), pullbacks=pullbacks).write()


def _varies(x: Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


def _as_forward(
    recipe: str,
    tensors: list[Tensor],
    integers: _Integers,
    reals: list[float],
    upstreams: list[Tensor | None],
    wanted: list[int],
) -> tuple[str, list[Tensor], _Integers, list[float]]:
    """A pullback is an op like any other, and so has a pullback in turn."""
    given = {place: x for place, x in enumerate(upstreams) if x is not None and _varies(x)}
    text = add_pullback(migrate(recipe, integers), tuple(wanted), tuple(given))
    return text, [*tensors, *given.values()], integers, reals


def _fake_pullback(_: str, tensors: list[Tensor], *others: Any) -> list[Tensor]:
    return [tensors[place].new_empty(tensors[place].shape) for place in others[-1]]


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    text, tensors, integers, reals = inputs
    recipe = read(migrate(text, integers))
    residual_count = 0 if recipe.pullbacks else recipe.residual_count
    wanted = [place for place, tensor in enumerate(tensors) if tensor.requires_grad]
    ctx.call = text, integers, reals, wanted, residual_count
    # Zeros for an unused output would give NaN where its derivative is infinite.
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors, *output[len(output) - residual_count :])


def _differentiate(ctx: Any, upstreams: Sequence[Tensor | None]) -> tuple[Any, ...]:
    text, integers, reals, wanted, residual_count = ctx.call
    count = len(saved := ctx.saved_tensors) - residual_count
    tensors = list(saved[:count])
    # Autograd would not look into a list that holds a None. Only a CPU's loops mind strides.
    given = [size_tensor() if x is None else x.contiguous() if x.is_cpu else x for x in upstreams]
    inputs = text, tensors, integers, reals, [*given, *saved[count:]], wanted
    as_forward = _as_forward(*inputs)
    if is_unobserved(as_forward[1]):
        found = run_eagerly(*as_forward)
    elif is_recorded() and pullback_waits(*as_forward[:2]):
        found = _pullback.waiting(*inputs)
    else:
        found = _pullback.default(*inputs)
    gradients = dict(zip(wanted, found, strict=True))
    # An empty list could be one of tensors, and so wants a list of gradients.
    numbers: list[object] = [None if own else [] for own in (integers, reals)]
    return None, [gradients.get(place) for place in range(len(tensors))], *numbers


def _save_pullback(ctx: Any, inputs: Sequence[Any], output: list[Tensor]) -> None:
    ctx.are_given = [x is not None and _varies(x) for x in inputs[4]]
    _save(ctx, _as_forward(*inputs), output)


def _differentiate_pullback(ctx: Any, upstreams: list[Tensor | None]) -> tuple[Any, ...]:
    _, gradients, *numbers = _differentiate(ctx, upstreams)
    of_upstreams = [gradients.pop() if is_given else None for is_given in ctx.are_given[::-1]]
    return None, gradients, *numbers, of_upstreams[::-1], None


class _Recipe(torch.autograd.Function):  # type: ignore[misc]
    """What a custom op does for autograd, without the dispatcher."""

    @staticmethod
    def forward(ctx: Any, inputs: tuple[Any, ...], *_: Tensor) -> tuple[Tensor, ...]:
        recipe, tensors, integers, reals = inputs
        outputs = find_runner(recipe)(tensors, integers, reals)
        _save(ctx, inputs, outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *upstreams: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, *_differentiate(ctx, upstreams)[1]


def _run_eagerly(
    recipe: str, tensors: list[Tensor], integers: _Integers, reals: list[float]
) -> Sequence[Tensor]:
    if wants_gradient(tensors) and not torch.is_inference_mode_enabled():
        return _Recipe.apply((add_residuals(recipe), tensors, integers, reals), *tensors)  # type: ignore[no-any-return]
    return find_runner(recipe)(tensors, integers, reals)


# After a graph break, TorchDynamo would try to compile the package's own code.
run_eagerly: Callable[..., Sequence[Tensor]] = torch.compiler.disable(_run_eagerly)


def _register(name: str, schema: str, *rules: Callable[..., Any]) -> CustomOp:
    run, fake, save, differentiate = rules
    for overload, tags in ("", []), (".waiting", [torch.Tag.cudagraph_unsafe]):
        op = torch.library.custom_op(
            f"jagged::{name}{overload}", run, mutates_args=(), schema=schema, tags=tags
        )
        op.register_fake(fake)
        op.register_autograd(differentiate, setup_context=torch.compiler.disable(save))
    packet = getattr(torch.ops.jagged, name)
    return CustomOp(packet.default, packet.waiting)


_pullback = _register(
    "pullback",
    f"({_INPUTS}, Tensor?[] outputs, int[] wanted) -> Tensor[]",
    lambda *inputs: _forward(*_as_forward(*inputs)),
    _fake_pullback,
    _save_pullback,
    _differentiate_pullback,
)


def define(name: str, fake: Callable[..., Any] = _fake_forward) -> CustomOp:
    op = _register(name, f"({_INPUTS}) -> Tensor[]", _forward, fake, _save, _differentiate)
    return CustomOp(*map(torch.fx.node.has_side_effect, op)) if name in _KEPT else op
