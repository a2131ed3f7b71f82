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


@functools.lru_cache(MOST_PROGRAMS)
def waits(text: str, forms: tuple[Form, ...] = ()) -> bool:
    """A pullback is traced first, on tensors of these `forms`."""
    recipe = read(text)
    if not recipe.pullbacks:
        return _native.waits_for_device(recipe.source)
    recorder = Recorder(Conventions(), ())
    tensors = list(map(recorder.add_input, forms))
    with recorder.activate():
        results = pull_back(recipe, recorder, tensors, lambda _: None, len(recipe.pullbacks))
    return _native.waits_for_device(recorder.builder.source([x._value for x in results], False))


def pullback_waits(text: str, tensors: Sequence[Tensor]) -> bool:
    recipe = read(text)
    forms = [
        ("tensor", values.dtype, values.ndim, False, levels, *[x.dtype for x in offsets[:1]])
        for (values, *offsets), levels in zip(recipe.group(tensors), recipe.levels, strict=True)
    ]
    return waits(text, tuple(forms))
