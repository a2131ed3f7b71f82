"""The hand-over form, compiled and run by the released IREE with no plugin."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import iree.compiler
import iree.runtime
import jagged
import nested
import numpy as np
import pytest
import reference
from programs import BUILD, EXAMPLES, TOOLS_ON_PATH, find_example, run
from table_models import HashedModel, murmur

PEERS = Path(sys.executable).parent
LAVAPIPE = {"VK_ICD_FILENAMES": "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json"}
ROWS, IDS = "!jagged.tensor<?x[?]xf32>", "!jagged.tensor<?x[?]xi64>"
DEEP = "!jagged.tensor<?x[?]x[?]x2xf16, i32>"
LIST, MATRIX = "tensor<?xi64>", "tensor<?x?xf32>"
TYPES = {
    "x": ROWS,
    "ids": IDS,
    "deep": DEEP,
    "pairs": "!jagged.tensor<?x[2]xf32>",
    "uniform": "!jagged.tensor<?x[uniform]xf32>",
    "kept": "!jagged.tensor<?x[?]xi1>",
    "places": IDS,
    "a": MATRIX,
    "rows": LIST,
    "columns": LIST,
    "flags": "tensor<?xi1>",
    "known": LIST,
    "slots": LIST,
    "hashed": LIST,
    "fill": "f32",
    "miss": "i64",
    "three": "index",
}


def remap_rows(b, find):
    return nested.of(b.ids.unwrap()._replace(values=np.int64(find(b.ids.unwrap().values))))


def look_up(b):
    return remap_rows(b, lambda ids: reference.remap(ids, b.known, b.slots, b.miss))


# An op, its result, and what it must give for a batch `b`.
CASES = {
    "to_dense %x": (MATRIX, lambda b: nested.to_dense(b.x)),
    "to_dense %x fill %fill": ("tensor<?x4xf32>", lambda b: nested.to_dense(b.x, 4, fill=b.fill)),
    "to_dense %x sizes [1 = %three] pad_side left keep last": (
        MATRIX,
        lambda b: nested.to_dense(b.x, 3, pad_side="left", keep="last"),
    ),
    "to_dense %deep": ("tensor<?x?x?x2xf16>", lambda b: nested.to_dense(b.deep)),
    "to_dense %pairs": ("tensor<?x2xf32>", lambda b: nested.to_dense(b.pairs, 2)),
    "to_dense %uniform": (MATRIX, lambda b: nested.to_dense(b.uniform)),
    "to_dense %uniform sizes [1 = %three]": (MATRIX, lambda b: nested.to_dense(b.uniform, 3)),
    "pad %a low [1, %three] high [2, -1] fill %fill": (
        MATRIX,
        lambda b: reference.pad(b.a, [(1, 2), (3, -1)], fill=b.fill),
    ),
    **{
        f"pad %a low [0, %three] high [0, 1] mode {mode}": (
            MATRIX,
            lambda b, mode=mode: np.pad(b.a, [(0, 0), (3, 1)], mode),
        )
        for mode in ("edge", "reflect", "wrap")
    },
    "pad %x low [1, %three] high [0, -1] fill %fill": (
        ROWS,
        lambda b: nested.pad(b.x, [(1, 0), (3, -1)], fill=b.fill),
    ),
    "getitem %a[%rows]": (MATRIX, lambda b: b.a[b.rows]),
    "getitem %a[%rows, %columns]": ("tensor<?xf32>", lambda b: b.a[b.rows, b.columns]),
    "getitem %a[1:, ::-2]": (MATRIX, lambda b: b.a[1:, ::-2]),
    "getitem %a[%three:, 1::2]": (MATRIX, lambda b: b.a[3:, 1::2]),
    "getitem %a[:, new, -1]": ("tensor<?x1xf32>", lambda b: b.a[:, None, -1]),
    "getitem %a[%flags]": (MATRIX, lambda b: b.a[b.flags]),
    "getitem %x[%rows]": (ROWS, lambda b: b.x[b.rows]),
    "getitem %x[%three:]": (ROWS, lambda b: b.x[3:]),
    "getitem %x[:, -2:]": (ROWS, lambda b: b.x[:, -2:]),
    "getitem %x[%flags]": (ROWS, lambda b: b.x[b.flags]),
    "getitem %x[%kept]": (ROWS, lambda b: b.x[b.kept]),
    "getitem %x[%places]": (ROWS, lambda b: b.x[b.places]),
    "getitem %deep[%rows, ::-1]": (DEEP, lambda b: b.deep[b.rows, ::-1]),
    # Two results whose sizes come from reads of the offsets.
    "compact %x": (ROWS, lambda b: b.x),
    "remap %ids sorted(%known, %slots) miss %miss": (IDS, look_up),
    "remap %ids hashed(%hashed)": (
        IDS,
        lambda b: remap_rows(b, lambda ids: b.model.remap(ids.tolist())),
    ),
    "remap %ids stateless<size = 1000>()": (
        IDS,
        lambda b: remap_rows(b, lambda ids: [murmur(raw % 2**64) % 1000 for raw in ids.tolist()]),
    ),
}


# That kernel has more parameters than the 128 bytes that lavapipe allows.
ON_VULKAN = [op for op in CASES if "%kept" not in op]


def make_batch(rng, count, longest):
    def rows(lengths, draw, start=0):
        return reference.Jagged(draw(start + sum(lengths)), [reference.offsets_of(lengths, start)])

    def floats(*shape):
        return rng.standard_normal(shape).astype(np.float32)

    lengths = rng.integers(0, longest + 1, count)
    # One row alone decides the natural width.
    lengths[-3:-2] += 3 * (longest > 0)
    inner = rng.integers(0, longest + 1, lengths.sum())
    vocabulary = rng.integers(-(2**63), 2**63 - 1, 40)
    model = HashedModel(64)
    model.update(vocabulary[:30].tolist(), 0)
    levels = [reference.offsets_of(level).astype(np.int32) for level in (lengths, inner)]
    places = np.array([rng.integers(-n, n) for n in lengths for _ in range(2) if n], np.int64)
    return {
        "x": rows(lengths, floats, start=2 * longest),
        "ids": rows(lengths, lambda n: rng.choice(vocabulary, n)),
        "deep": reference.Jagged(floats(inner.sum(), 2).astype(np.float16), levels),
        "pairs": rows([2] * count, floats),
        "uniform": rows([longest] * count, floats),
        "kept": rows(lengths, lambda n: rng.random(n) < 0.5),
        "places": rows(2 * (lengths > 0), lambda _: places),
        "a": floats(count, 5),
        "rows": rng.integers(-count, max(count, 1), count),
        "columns": rng.integers(-5, 5, count),
        "flags": rng.random(count) < 0.5,
        "known": np.sort(vocabulary[:30]),
        "slots": rng.permutation(30),
        "hashed": np.array(model.ids, np.int64),
        "model": model,
        "fill": -1.5,
        "miss": 2**40,
        "three": 3,
    }


def operands_of(op):
    return re.findall(r"%(\w+)", op)


def hand_over(ops):
    source = ""
    for op in ops:
        number, result = list(CASES).index(op), CASES[op][0]
        signature = ", ".join(f"%{name}: {TYPES[name]}" for name in operands_of(op))
        types = ", ".join(TYPES[name] for name in operands_of(op))
        source += f"""func.func @case{number}({signature}) -> {result} {{
          %result = jagged.{op} : ({types}) -> {result}
          return %result : {result}
        }}"""
    flags = ["--jagged-optimize", "--convert-jagged-to-linalg"]
    return run(BUILD / "bin" / "jagged-opt", *flags, input=source)


@pytest.fixture(scope="module")
def functions():
    binary = iree.compiler.compile_str(
        hand_over(CASES),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    module = iree.runtime.load_vm_flatbuffer(binary, driver="local-task")
    return {op: module[f"case{number}"] for number, op in enumerate(CASES)}


# 4,200 rows reach every level of the scan that makes offsets.
SIZES = [(9, 6), (4200, 2)]


@pytest.fixture(scope="module", params=[*SIZES, (5, 0), (0, 0)], ids=str)
def batch(request):
    return make_batch(np.random.default_rng(7), *request.param)


def check_results(call, batch, op):
    """`call` gives a list of arrays."""
    arguments = []
    for value in (batch[name] for name in operands_of(op)):
        is_jagged = isinstance(value, reference.Jagged)
        arguments += [value.values, *value.nested_offsets] if is_jagged else [value]
    values, *offsets = call(*arguments)
    lists = {
        name: nested.of(value) if isinstance(value, reference.Jagged) else value
        for name, value in batch.items()
        if name in operands_of(op) or name == "model"
    }
    nested.assert_same(
        reference.Jagged(values, offsets) if offsets else values,
        nested.of(CASES[op][1](SimpleNamespace(**lists))),
    )


@pytest.mark.parametrize("op", CASES)
def test_results(functions, batch, op):
    def call(*arguments):
        results = functions[op](*arguments)
        return [part.to_host() for part in (results if isinstance(results, tuple) else [results])]

    check_results(call, batch, op)


@pytest.fixture(scope="module")
def for_vulkan(tmp_path_factory):
    command = find_example("docs/guides/compiler.md", "sh", "vulkan")
    flags = re.findall(r"--iree-\S+", command)
    binary = tmp_path_factory.mktemp("vulkan") / "cases.vmfb"
    run(PEERS / "iree-compile", "-", "-o", binary, *flags, input=hand_over(ON_VULKAN))
    return binary


@pytest.mark.parametrize("batch", SIZES, ids=str, indirect=True)
@pytest.mark.parametrize("op", ON_VULKAN)
def test_results_on_vulkan(for_vulkan, batch, op, tmp_path):
    """The device is lavapipe, which runs SPIR-V on the CPU. IREE binds no empty buffer there."""

    def call(*arguments):
        flags = [f"--module={for_vulkan}", f"--function=case{list(CASES).index(op)}"]
        for number, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                np.save(tmp_path / f"{number}.npy", argument)
                argument = f"@{tmp_path}/{number}.npy"
            flags.append(f"--input={argument}")
        outputs = [tmp_path / f"out{n}.npy" for n in range(1 + CASES[op][0].count("["))]
        flags += [f"--output=@{path}" for path in outputs]
        run(PEERS / "iree-run-module", "--device=vulkan", *flags, env=LAVAPIPE)
        return map(np.load, outputs)

    check_results(call, batch, op)


def test_an_argument_that_iree_has_made_is_not_freed(functions):
    zero, values = np.array([0]), np.float32([[1, 2]])
    made = functions["getitem %a[%rows]"](values, zero)
    for _ in range(2):
        assert functions["getitem %a[%rows]"](made, zero).to_host().tolist() == values.tolist()


def test_faults_come_back_as_a_result():
    flags = ["--jagged-optimize", "--convert-jagged-to-linalg=faults=result"]
    binary = iree.compiler.compile_str(
        run(BUILD / "bin" / "jagged-opt", EXAMPLES / "batch.mlir", *flags),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    recent = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").recent

    def report(offsets):
        arrays = map(np.array, [[7, 15, -8, 99], offsets, [0, 1, 2], [-8, 15], [1, 2]])
        return recent(*arrays, 9)[1].to_host().tolist()

    assert report([0, 3, 3, 4]) == [0, 0, 0]
    assert report([0, 3, 3, 5]) == [1, 1, 2]


def test_the_example_of_the_manual():
    printed = run(sys.executable, EXAMPLES / "run_in_iree.py", env=TOOLS_ON_PATH)
    assert printed == "[[2, 1], [0, 0], [0, 9]]\n"


@pytest.mark.parametrize(("device", "printed"), [("llvm-cpu", ""), ("vulkan", "[2 1][0 0][0 9]")])
def test_the_commands_of_the_manual(tmp_path, device, printed):
    (tmp_path / "docs").symlink_to(EXAMPLES.parent)
    command = find_example("docs/guides/compiler.md", "sh", device)
    variables = {**LAVAPIPE, "PATH": f"{PEERS}:{TOOLS_ON_PATH['PATH']}"}
    assert printed in run("bash", "-eo", "pipefail", "-c", command, cwd=tmp_path, env=variables)
    assert b"recent" in (tmp_path / "batch.vmfb").read_bytes()


def test_products_and_attention():
    @jagged.jit
    def block(x, experts, weight):
        heads = jagged.reshape(jagged.linear(x @ experts, weight), (2, -1))
        return jagged.attention(heads, heads, heads, causal=True).values

    rng = np.random.default_rng(0)
    x = jagged.from_lengths(rng.normal(size=(9, 4)).astype("f4"), [4, 0, 5])
    weights = [rng.normal(size=shape).astype("f4") for shape in [(3, 4, 4), (6, 4)]]
    flags = ["--jagged-optimize", "--convert-jagged-to-linalg"]
    binary = iree.compiler.compile_str(
        run(BUILD / "bin" / "jagged-opt", *flags, input=block.source(x, *weights)),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main
    found = main(x.values, x.offsets, *weights).to_host()
    np.testing.assert_allclose(found, block(x, *weights), rtol=1e-4, atol=1e-4)
