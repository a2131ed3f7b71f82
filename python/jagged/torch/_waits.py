"""Whether a recipe makes the host wait for a GPU, which no CUDA graph can hold."""

import functools
from collections.abc import Sequence

from torch import Tensor

from .. import _native
from .._core.conventions import Conventions
from .._core.program_cache import MOST_PROGRAMS
from ._forms import Form
from ._recipe import read
from ._record import Recorder
from ._run import pull_back


def _list_forms(text: str, tensors: Sequence[Tensor]) -> tuple[Form, ...]:
    recipe = read(text)
    return tuple(
        ("tensor", values.dtype, values.ndim, False, levels, *[x.dtype for x in offsets[:1]])
        for (values, *offsets), levels in zip(recipe.group(tensors), recipe.levels, strict=True)
    )


def _trace_pullback(text: str, forms: tuple[Form, ...]) -> str:
    recipe, recorder = read(text), Recorder(Conventions(), ())
    tensors = list(map(recorder.add_input, forms))
    with recorder.activate():
        results = pull_back(recipe, recorder, tensors, lambda _: None, len(recipe.pullbacks))
    return recorder.builder.source([x._value for x in results], False)


def require_pullback(text: str, tensors: Sequence[Tensor]) -> None:
    """Raises what the backward pass would, if there is no gradient."""
    _trace_pullback(text, _list_forms(text, tensors))


@functools.lru_cache(MOST_PROGRAMS)
def waits(text: str, forms: tuple[Form, ...] = ()) -> bool:
    """A pullback is traced first, on tensors of these `forms`."""
    recipe = read(text)
    return _native.waits_for_device(
        _trace_pullback(text, forms) if recipe.pullbacks else recipe.source
    )


def pullback_waits(text: str, tensors: Sequence[Tensor]) -> bool:
    return waits(text, _list_forms(text, tensors))
