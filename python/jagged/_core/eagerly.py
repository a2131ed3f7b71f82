"""Imported only while TorchDynamo is tracing, and so where PyTorch is loaded already."""

import torch

call_eagerly = torch.compiler.disable(
    lambda function, args, kwargs: function(*args, **kwargs),
    reason="this belongs to jagged itself; a whole graph needs the ops and the jit of jagged.torch",
)
