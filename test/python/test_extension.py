"""The extension brings its own LLVM, and keeps it from any other in the process."""

import re
import subprocess

from jagged import _native


def inspect_extension(*command):
    return subprocess.check_output([*command, _native.__file__], text=True)


def test_no_llvm_symbol_is_exported_or_imported():
    symbols = inspect_extension("nm", "--dynamic", "--demangle").splitlines()
    assert any("PyInit__native" in symbol for symbol in symbols)
    assert [symbol for symbol in symbols if re.search("llvm|mlir", symbol, re.IGNORECASE)] == []


def test_no_llvm_library_is_needed():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", inspect_extension("readelf", "--dynamic"))
    assert "libc.so.6" in needed
    assert [name for name in needed if re.search("LLVM|MLIR|cuda", name)] == []


def test_numpy_is_the_only_dependency(run_python):
    code = """
        import sys
        sys.modules.update(ml_dtypes=None, pyarrow=None, torch=None)
        import jagged
        print(jagged.to_dense(jagged.from_list([[1], []])).tolist())
    """
    assert run_python(code) == "[[1], [0]]"
