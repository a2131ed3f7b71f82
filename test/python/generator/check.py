"""Compiles a program in one pipeline, and compares what it gives with the reference."""

import numpy as np
from jagged import _native

from . import storage
from .elements import ELEMENTS, QUANTIZED, significant
from .ragged import have_same_rows

# The options of `jaggedCompile`. There is an odd number, so that each meets every thread count.
PIPELINES = {
    "tuned": "",
    "general": "canonicalize=false",
    "unfused": "fuse=false",
    "plain-unchecked": "canonicalize=false fuse=false checks=false",
    "vectors-16": "cpu=x86-64",
    "vectors-32-unchecked": "vector-bytes=32 checks=false",
    "vectors-64": "vector-bytes=64",
    "portable": "portable=true",
    "portable-plain": "portable=true canonicalize=false fuse=false",
    "gpu": "target=cuda-sim",
    "gpu-plain-unchecked": "target=cuda-sim canonicalize=false fuse=false checks=false",
}
# The simulator runs one thread after another.
MOST_SIMULATED_ELEMENTS = 20_000
POISON = b"\xcd"
# A NaN's bits and the sign of a zero are open after these.
ARITHMETIC = (
    "map",
    "reduce",
    "_grad",
    "addf",
    "cumsum",
    "activate",
    "contract",
    "linear",
    "attend",
)
NEVER_VIEWS = (".embed", ".remap", ".positions", ".map", ".unpad")


def _elements(values):
    return [ELEMENTS[name] for value in values for name in storage.part_elements(value.type)]


def compile_in(program, pipeline):
    codes = [element.dlpack_code for element in _elements(program.arguments())]
    results = [(element.dtype, True) for element in _elements(program.results)]
    return _native.Program(str(program), PIPELINES[pipeline], b"", codes, results)


def arguments_of(program, case):
    arrays = []
    for value in program.arguments():
        first, *others = storage.to_arrays(case.values[value], value.type)
        if value.is_strided and first.ndim:
            first = np.flip(np.repeat(np.flip(first), 2, axis=0))[::2]
        arrays += [first, *others]
    return arrays


def _is_computed(program, value):
    if program.is_argument(value):
        return False
    operands = value.step.operands
    return value.step.name.endswith(ARITHMETIC) or any(_is_computed(program, x) for x in operands)


def _compare(actual, expected, value, is_computed):
    type = value.type
    assert actual.shape == expected.shape, f"the shape is {actual.shape}, not {expected.shape}"
    assert have_same_rows(actual, expected, actual.depth + 1), "the lengths differ"
    if type.kind == "layout":
        return
    found, wanted = significant(actual.data, type.element), expected.data
    if found.tobytes() == wanted.tobytes():
        return
    differs = found.copy().view(f"V{found.itemsize}") != wanted.copy().view(f"V{found.itemsize}")
    if value.is_rough:
        bound = {"f64": 1e-10, "f32": 1e-4}.get(type.element, 2e-2)
        differs = ~np.isclose(found.astype(float), wanted.astype(float), bound, bound)
    elif is_computed and type.element_kind in ("float", "complex"):
        with np.errstate(all="ignore"):
            differs = (found != wanted) & ~(np.isnan(found) & np.isnan(wanted))
    at = differs.argmax()
    assert not differs[at], f"element {at} of {len(found)} is {found[at]}, not {wanted[at]}"


class _Poisoner:
    """Gives memory that is full of what the simulator fills a GPU's with."""

    def allocate(self, _stream, size):
        room = np.full(size + 64, POISON[0], np.uint8)
        return room.ctypes.data + -room.ctypes.data % 64, room


_POISONER = _Poisoner()


def _require_written(arrays, needs_zeros):
    """Outside its window a result has zeros, or if it is a view, what was computed or given."""
    values, *lists = arrays
    start, end = 0, len(lists[0]) - 1
    for offsets in lists:
        start, end = offsets[start], offsets[end]
    # In narrow elements, data may look like a short run of poison.
    poison = POISON * (4 if values.itemsize >= 4 else 8)
    outside = values[:start].tobytes() + values[end:].tobytes()
    assert not needs_zeros or not outside.strip(b"\0"), "it has more than zeros outside its window"
    for part in (values[:start], values[end:], *lists):
        assert poison not in part.tobytes(), "it shows memory that was never written"


def run(program, compiled, case):
    arguments = arguments_of(program, case)
    before = [array.tobytes() for array in arguments]
    _native.lend_allocator(_POISONER)
    try:
        arrays = compiled.call(arguments)
    finally:
        _native.lend_allocator(None)
    assert before == [array.tobytes() for array in arguments], "an argument was overwritten"
    compare_results(program, case, arrays)


def compare_results(program, case, arrays):
    arrays = iter(arrays)
    for value in program.results:
        parts = [next(arrays) for _ in storage.part_elements(value.type)]
        actual = storage.from_arrays(parts, value.type)
        _compare(actual, case.values[value], value, _is_computed(program, value))
        if value.type.kind != "layout" and value.type.depth:
            is_new = not program.is_argument(value) and value.step.name.endswith(NEVER_VIEWS)
            # An element such as `i24` has a byte that nothing stores to.
            parts[0] = significant(parts[0], value.type.element)
            # The zero of a quantized type may have bits.
            _require_written(parts, needs_zeros=is_new and value.type.element != QUANTIZED)


def size_of(program, case):
    tensors = [case.values[value] for value in program.live_values() if value.type.kind != "keyed"]
    return sum(len(x.data) + sum(map(len, x.lengths[1:2])) for x in tensors)


def fitting_cases(program, cases, pipeline):
    if "cuda-sim" not in PIPELINES[pipeline]:
        return cases
    return [case for case in cases if size_of(program, case) <= MOST_SIMULATED_ELEMENTS]
