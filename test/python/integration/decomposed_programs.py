"""Runs the random programs of `generator` by the rules of `jt.decompose`."""

import numpy as np
import torch
from generator import storage
from generator.check import arguments_of, compare_results
from generator.elements import ELEMENTS
from jagged.torch._decompose.interpreter import Frame, Type, list_ops
from jagged.torch._decompose.numbers import to_tensor
from jagged.torch._decompose.rows import Rows


def _to_torch(array, dtype):
    bits = torch.tensor(np.frombuffer(array.tobytes(), np.uint8))
    return (bits.view(dtype) if array.size else bits.to(dtype)).reshape(array.shape)


def _to_numpy(tensor, element):
    bits = tensor.flatten().clone(memory_format=torch.contiguous_format)
    raw = bits.view(torch.uint8).numpy().tobytes() if bits.numel() else b""
    return np.frombuffer(raw, ELEMENTS[element].dtype).reshape(tensor.shape)


def check_rules(program, case):
    """Raises UnsupportedError if it has an op or an element type that has no rule."""
    block, arrays, arguments = list_ops(str(program)), iter(arguments_of(program, case)), []
    for value, (_, kind) in zip(program.arguments(), block["arguments"], strict=True):
        values = None if value.type.kind == "layout" else _to_torch(next(arrays), Type(*kind).dtype)
        offsets = [torch.tensor(next(arrays)).long() for _ in range(value.type.depth)]
        arguments.append(Rows(values, tuple(offsets)))
        if not offsets:
            arguments[-1] = values.item() if kind[:2] == ["index", None] else values
    found = []
    for value, result in zip(program.results, Frame().run(block, arguments), strict=True):
        parts = [result.values, *result.offsets] if value.type.depth else [to_tensor(result)]
        elements = storage.part_elements(value.type)
        for part, element in zip(parts[value.type.kind == "layout" :], elements, strict=True):
            is_narrow = part.dtype == torch.int64 and element == "i32"
            found.append(_to_numpy(part.int() if is_narrow else part, element))
    compare_results(program, case, found)
