"""Checks that each layer of the C++ and of the Python uses only those before it."""

import ast
import graphlib
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

# Folders of `lib` and of `include/jagged`. Those on one line may not use each other.
CXX_LAYERS = [
    ["Runtime"],
    ["Support"],
    ["Dialect/Jagged/IR"],
    ["Dialect/Loop", "Analysis"],
    ["Dialect/Jagged/Transforms"],
    ["Lowering"],
    ["Target/Common", "Target/Passes"],
    ["Target/Linalg", "Target/Cpu", "Target/Gpu"],
    ["Conversion"],
    ["Pipelines"],
    ["Compiler"],
    ["CAPI", "Tools"],
]
PYTHON_LAYERS = [
    ["_native"],
    ["_dialects"],
    ["_core"],
    ["_ops"],
    ["_tables"],
    ["_interop"],
    ["_old_pickles", "_tools"],
    ["__init__"],
    ["torch"],
    ["torchrec"],
]
Uses = dict[str, set[str]]


def read_includes(root: Path) -> Uses:
    """Our files are named from `lib` or `include/jagged`."""
    uses: Uses = {}
    for folder in (root / "lib", root / "include" / "jagged"):
        for file in (path for path in folder.rglob("*") if path.suffix in (".cpp", ".h", ".td")):
            own = uses.setdefault(file.relative_to(folder).as_posix(), set())
            for name in re.findall(r'^#?include "(?!jagged-c/)(.+)"', file.read_text(), re.M):
                beside = (file.parent / name).resolve()
                name = beside.relative_to(folder).as_posix() if beside.exists() else name
                own.add(name.removeprefix("jagged/"))
    return uses


def _walk_at_run_time(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in [] if is_for_types else ast.iter_child_nodes(node):
        yield from _walk_at_run_time(child)


def read_imports(root: Path) -> Uses:
    """Modules are named by their paths in the package. An import within a function counts too."""
    package = root / "python" / "jagged"

    def find(*parts: str) -> str:
        """The longest beginning of a dotted name that is a module."""
        path = package.parent.joinpath(*parts)
        if path.is_dir() or path.with_suffix(".py").exists() or parts[1:] == ("_native",):
            return (path / "__init__" if path.is_dir() else path).relative_to(package).as_posix()
        return find(*parts[:-1])

    uses: Uses = {}
    for file in package.rglob("*.py"):
        names = []
        for node in _walk_at_run_time(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name.split(".") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = list(file.relative_to(package.parent).parts[: -node.level])
                start += node.module.split(".") if node.module else []
                names += [[*start, alias.name] for alias in node.names]
        own = file.relative_to(package).with_suffix("").as_posix()
        uses[own] = {find(*parts) for parts in names if parts[0] == "jagged"}
    return uses


def check_order(uses: Uses, layers: Sequence[Sequence[str]]) -> Iterator[str]:
    heights = {layer: height for height, line in enumerate(layers) for layer in line}

    def find_layer(name: str) -> str:
        return next((layer for layer in heights if re.match(rf"{layer}\b", name)), "")

    for user, used in sorted(uses.items()):
        if not (own := find_layer(user)):
            yield f"{user} is in no layer"
            continue
        for name in sorted(used):
            other = find_layer(name)
            is_too_high = other not in ("", own) and heights[other] >= heights[own]
            if is_too_high or (own == "Runtime" and name.startswith(("mlir", "llvm"))):
                yield f"{user} may not use {name}"


def check(root: Path) -> Iterator[str]:
    imports = read_imports(root)
    yield from check_order(read_includes(root), CXX_LAYERS)
    yield from check_order(imports, PYTHON_LAYERS)
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        yield "there is a circle of imports: " + " <- ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(check(Path(sys.argv[1]).resolve())) or 0)
