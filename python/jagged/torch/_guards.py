"""Runs Python before each call of the code that TorchDynamo is compiling."""

from collections.abc import Callable

import torch


def has_guards() -> bool:
    """Whether code is being compiled, other than for export."""
    is_compiling = torch.compiler.is_compiling() and not torch.compiler.is_exporting()
    return is_compiling and torch._guards.TracingContext.try_get() is not None


def before_each_call(refresh: Callable[[], object]) -> None:
    """It runs as the first of the code's guards, so the others see what it has changed."""
    from torch._dynamo.guards import GuardBuilder, install_guard
    from torch._dynamo.source import GlobalStateSource

    def holds(_: object) -> bool:
        refresh()
        return True

    def add(builder: GuardBuilder, guard: torch._guards.Guard) -> None:
        reason = ["what a jitted function of jagged.torch captures"]
        builder.guard_manager.root.add_lambda_guard(holds, reason, guard.user_stack)

    install_guard(GlobalStateSource().make_guard(add))
