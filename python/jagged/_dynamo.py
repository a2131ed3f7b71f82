"""Keeps TorchDynamo out of the package: under `torch.compile`, a call of it breaks the graph."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def breaks_graph(
    function: Callable[Parameters, Result],
    is_traced: Callable[[], object] = bool,
    when_traced: Callable[Parameters, Result] | None = None,
) -> Callable[Parameters, Result]:
    """While `is_traced()`, it calls `when_traced` instead. That saves a call its own wrapper."""
    traced = when_traced or function

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        # TorchDynamo looks only at frames that have a tensor or name a module such as NumPy. If it
        # passed over this one, it would trace those below.
        if (
            np
            and "torch._dynamo" in (loaded := sys.modules)
            and loaded["torch"].compiler.is_dynamo_compiling()
        ):
            from ._eagerly import call_eagerly

            return call_eagerly(traced, args, kwargs)  # type: ignore[no-any-return]
        chosen: Callable[..., Result] = traced if is_traced() else function
        return chosen(*args, **kwargs) if kwargs else chosen(*args)

    # TorchDynamo limits the compilations of a code object, so the ops must not share one.
    call.__code__ = call.__code__.replace(co_name=function.__name__)  # type: ignore[attr-defined]
    return call
