"""Keeps TorchDynamo out of the package: under `torch.compile`, a call of it breaks the graph."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def breaks_graph(
    function: Callable[Parameters, Result], run: Callable[[Any, Any], Any] | None = None
) -> Callable[Parameters, Result]:
    """`run(args, kwargs)` may stand in for the function, which saves it a wrapper of its own."""

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        # TorchDynamo looks only at frames that have a tensor or name a module such as NumPy. If it
        # passed over this one, it would trace those below.
        if (
            np
            and "torch._dynamo" in (loaded := sys.modules)
            and loaded["torch"].compiler.is_dynamo_compiling()
        ):
            from .eagerly import call_eagerly

            return call_eagerly(function, args, kwargs)  # type: ignore[no-any-return]
        return run(args, kwargs) if run else function(*args, **kwargs)

    # TorchDynamo limits the compilations of a code object, so the ops must not share one.
    call.__code__ = call.__code__.replace(co_name=function.__name__)  # type: ignore[attr-defined]
    return call
