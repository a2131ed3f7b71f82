"""The check of the layers, which `make lint` runs, finds each kind of mistake."""

import runpy

import pytest
from built_tools import ROOT

pytestmark = pytest.mark.cpu_only

CORE = "python/jagged/_core"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"lib/Lowering/A.cpp": '#include "jagged/Support/Bits.h"'}, []),
        ({"lib/Lowering/A.cpp": '#include "Target/Cpu/B.h"'}, ["A.cpp may not use Target/Cpu/B.h"]),
        (
            {"lib/Target/Gpu/A.cpp": '#include "../Cpu/B.h"', "lib/Target/Cpu/B.h": ""},
            ["may not use Target/Cpu/B.h"],
        ),
        ({"include/jagged/Runtime/A.h": '#include "mlir/IR/Value.h"'}, ["may not use mlir"]),
        ({"lib/Other/A.cpp": ""}, ["Other/A.cpp is in no layer"]),
        ({f"{CORE}/a.py": "def f():\n  import jagged"}, ["_core/a may not use __init__"]),
        ({f"{CORE}/a.py": "from .._ops import b", "python/jagged/_ops/b.py": ""}, ["use _ops/b"]),
        ({f"{CORE}/a.py": "from .b import f", f"{CORE}/b.py": "from . import a"}, ["a circle"]),
    ],
)
def test_mistakes_are_found(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = runpy.run_path(ROOT / "tools" / "layers.py")["check"](tmp_path)
    assert all(part in message for part, message in zip(expected, found, strict=True))
