"""The first inputs of each fuzz target, and its dictionary, made from the lit tests."""

import io
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[1]
SPLIT = "// -----"
# One type in a list of them.
TYPE = r"[!\w.]+(?:<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)?"


def read_cases():
    return [
        case for path in sorted(TESTS.rglob("*.mlir")) for case in path.read_text().split(SPLIT)
    ]


def reprint(tools, cases, *flags):
    """Each case without aliases, or an empty text if it is invalid."""
    command = [tools / "jagged-opt", "--split-input-file", "--mlir-print-local-scope", *flags]
    done = subprocess.run(command, input=SPLIT.join(cases), capture_output=True, text=True)
    return done.stdout.split(SPLIT)


def find_functions(module):
    return re.findall(r'^  "?func\.func.*?^  }[^\n]*', module, re.M | re.S)


def find_literals(case, generic):
    """The inputs that RUN lines give to a function, each with each of its argument types."""
    pattern = r'function_type = \((.*?)\) -> .*sym_name = "(\w+)"'
    signatures = {name: re.findall(TYPE, types) for types, name in re.findall(pattern, generic)}
    commands = re.sub(r"\\\n// RUN:", "", case)
    for name, words in re.findall(r"RUN:.*--function (\w+) ([^|\n]*)", commands):
        inputs = shlex.split(words)
        for type_ in signatures.get(name, []):
            count = 1 + type_.count("[") if inputs and inputs[0].startswith("values=") else 1
            yield "\n".join([type_, *inputs[:count]])
            inputs = inputs[count:]


def find_ops(generic):
    pattern = r'"(jagged\.\w+)"\([^)]*\)(?: <({.*})>)? : \((.*?)\) ->'
    for name, attributes, types in re.findall(pattern, generic):
        yield "\n".join([name, attributes or "{}", *re.findall(TYPE, types)])


def make_npy_files():
    with tempfile.TemporaryDirectory() as directory:
        writer = TESTS / "tools/jagged-run/Inputs/write_arrays.py"
        subprocess.run([sys.executable, writer, directory], check=True)
        for path in sorted(Path(directory).iterdir()):
            yield b"tensor<?x?xi16>\n" + path.read_bytes()
    dtypes = {"i1": "?", "ui8": "u1", "f64": ">f8", "complex<f32>": ">c8", "bf16": "V2"}
    for element, dtype in dtypes.items():
        for shape in [(), (0, 2), (2, 1, 3)]:
            np.save(file := io.BytesIO(), np.zeros(shape, dtype, order="F"))
            yield f"tensor<{'?x' * len(shape)}{element}>\n".encode() + file.getvalue()


def find_options():
    commands = "".join(path.read_text() for path in sorted(TESTS.rglob("*.test")))
    pattern = r"--(jagged-(?:optimize|to-llvm|to-nvvm))=(?:['\"](.*?)['\"]|(\S+))"
    for pipeline, quoted, bare in re.findall(pattern, commands + "".join(read_cases())):
        yield f"{pipeline}\n{quoted or bare}"
        yield f"\n{quoted or bare} target=cuda-sim"


def make_seeds(tools):
    """For each target. Those that take bare numbers need none."""
    cases = read_cases()
    custom, generic = reprint(tools, cases), reprint(tools, cases, "--mlir-print-op-generic")
    functions = [function for module in custom + generic for function in find_functions(module)]
    invalid = [re.sub(r"\s*//.*", "", case) for case in cases if "expected-error" in case]
    return {
        # Upstream's dialects have fuzzers of their own.
        "ir": [
            text
            for text in functions + invalid
            if "jagged." in text and not re.search(r"\b(affine|cf|linalg|memref)\.", text)
        ],
        "bytecode": [],
        "builder": [op for module in generic for op in find_ops(module)],
        "literals": [
            literal for pair in zip(cases, generic, strict=True) for literal in find_literals(*pair)
        ],
        "npy": list(make_npy_files()),
        "options": list(find_options()),
        "signature": [],
        "cache": [],
    }


def make_dictionary(seeds):
    """The words of the seeds, and the numbers at which arithmetic wraps."""
    words = {word for seed in seeds for word in re.findall(rb"[A-Za-z][\w.-]{2,30}", seed)}
    words |= {b"%d" % (2**bits - less) for bits in (31, 32, 62, 63, 64) for less in (0, 1)}
    return b"".join(b'"%s"\n' % word for word in sorted(words))
