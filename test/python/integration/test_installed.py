"""What `cmake --install` gives: the CMake package, and the files of the wheel."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib

import pytest
from programs import (
    BUILD,
    EXAMPLES,
    ROOT,
    attempt,
    build_batch_example,
    find_example,
    needed_libraries,
    run,
)

README = (ROOT / "README.md").read_text(encoding="utf-8")
BATCH = EXAMPLES / "batch.mlir"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def configure(source, build, prefix, *flags):
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *flags)
    run("cmake", "--build", build)
    return build


@pytest.fixture(scope="module")
def host(prefix, tmp_path_factory):
    return configure(EXAMPLES / "host", tmp_path_factory.mktemp("host"), prefix)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """The commands of a package that is laid out as the wheel is, without a second build."""
    site = tmp_path_factory.mktemp("site")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (component,) = project["tool"]["scikit-build"]["install"]["components"]
    shutil.copytree(ROOT / "python" / "jagged", site / "jagged")
    run("cmake", "--install", BUILD, "--component", component, "--prefix", site)
    python = ["env", f"PYTHONPATH={site}", sys.executable, "-c"]
    return {"python": python, "site": site} | {
        name: [*python, "import sys, {0}; sys.exit({0}.{1}())".format(*target.split(":"))]
        for name, target in project["project"]["scripts"].items()
    }


def test_nothing_installed_points_into_the_checkout(prefix):
    assert (prefix / "lib/cmake/Jagged/JaggedConfig.cmake").exists()
    assert (prefix / "bin/jagged-opt").exists()
    for file in prefix.glob("lib/cmake/Jagged/*"):
        assert f"{ROOT}/" not in file.read_text()
    for file in [*prefix.glob("bin/*"), *prefix.glob("lib/*.so")]:
        assert f"{ROOT}/" not in run("readelf", "--dynamic", file)


def test_a_host_builds_ops_and_adds_a_pipeline(host):
    built, lowered = run(host / "build_ops").split("\nmodule")
    assert "jagged.to_dense %arg0 : (!jagged.tensor<8x[0 to 20]xf32>) -> tensor<8x?xf32>" in built
    assert "llvm.call @jaggedRuntimeParallelFor" in lowered


def test_a_host_uses_the_c_api_of_mlir(host):
    built, lowered = run(host / "mlir_c_api").split("module")
    assert "jagged.lengths %arg0 : (!jagged.tensor<?x[1]xf32>) -> tensor<?xi64>" in built
    assert "tensor.expand_shape" in lowered
    assert "jagged" not in lowered


def test_a_host_compiles_and_calls(host):
    assert run(host / "compile_and_call") == "1 2 0 0 3 0 "


@pytest.fixture(scope="module")
def lit():
    return [ROOT / ".venv" / "bin" / "lit", "--verbose"]


def test_a_dialect_outside_the_tree_passes_its_suite(prefix, lit, tmp_path):
    source = shutil.copytree(EXAMPLES / "recency", tmp_path / "recency")
    build = configure(source, tmp_path / "build", prefix, "-DCMAKE_CXX_COMPILER=clang++-22")
    path = f"{build}:{prefix / 'bin'}:{os.environ['PATH']}"
    report = run(*lit, source / "test", env={"PATH": path})
    assert "Passed: 5 (100.00%)" in report


def test_the_tools_of_the_wheel_serve_that_suite(scripts, lit, tmp_path):
    suite = shutil.copytree(EXAMPLES / "recency" / "test", tmp_path / "test")
    for name in ("jagged-opt", "jagged-run"):
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(scripts[name])} "$@"')
        (tmp_path / name).chmod(0o755)
    report = run(*lit, suite, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "PASS: recency :: jagged-alone.mlir" in report


def test_a_project_compiles_ahead_of_time_and_needs_no_mlir(prefix, tmp_path):
    run(prefix / "bin" / "jagged-compile", BATCH, "-o", tmp_path / "libbatch.so")
    shutil.copy(EXAMPLES / "call_batch.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(Caller C)
        find_package(Jagged REQUIRED COMPONENTS Runtime)
        add_executable(caller call_batch.c)
        target_link_libraries(caller ${PROJECT_SOURCE_DIR}/libbatch.so Jagged::Runtime)
    """)
    build = configure(tmp_path, tmp_path / "build", prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON")
    assert run(build / "caller").startswith("[2, 1] [0, 0] [0, 9]")


def test_the_installed_plugin_has_the_passes_and_pipelines(prefix):
    plugin = prefix / "lib" / "JaggedPlugin.so"
    load = [f"--load-dialect-plugin={plugin}", f"--load-pass-plugin={plugin}"]
    listed = run(prefix / "bin" / "jagged-opt", "--help")
    names = re.findall(r"^ +--((?:convert-)?jagged-[\w-]+)", listed, re.MULTILINE)
    assert {"jagged-fuse", "convert-jagged-to-linalg", "jagged-to-nvvm"} <= set(names)
    for pipeline, source in [
        *((name, "func.func @main(%a: f32) -> f32 { return %a : f32 }") for name in names),
        ("jagged-optimize,convert-jagged-to-linalg", BATCH.read_text()),
        ("jagged-to-llvm", BATCH.read_text()),
    ]:
        flag = f"--pass-pipeline=builtin.module({pipeline})"
        ours = run(prefix / "bin" / "jagged-opt", flag, input=source)
        assert run("mlir-opt-22", *load, flag, input=source) == ours


def test_the_manual_loads_the_plugin():
    assert ".target sm_90" in run(
        "sh", "-ec", find_example("docs/guides/compiler.md", "sh", "plugin"), cwd=ROOT
    )


def ask_language_server(command, text, position):
    """The messages of a session that opens `text`, and hovers over `position`."""
    document = {"uri": "file:///example.mlir", "languageId": "mlir", "version": 1, "text": text}
    hover = {"textDocument": {"uri": document["uri"]}, "position": position}
    requests = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 2, "method": "textDocument/hover", "params": hover},
        {"id": 3, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **request}) for request in requests]
    session = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    replies = re.split(r"Content-Length: \d+\s+", run(*command, input=session))[1:]
    _, diagnostics, hovered, _ = map(json.loads, replies)
    return diagnostics["params"]["diagnostics"], hovered["result"]


@pytest.mark.parametrize("origin", ["cmake", "wheel"])
def test_the_language_server_knows_the_dialect(prefix, scripts, origin):
    name = "jagged-lsp-server"
    command = [prefix / "bin" / name] if origin == "cmake" else scripts[name]
    text = BATCH.read_text()
    line = next(n for n, own in enumerate(text.splitlines()) if own.startswith("  %last ="))
    diagnostics, hovered = ask_language_server(command, text, {"line": line, "character": 4})
    assert diagnostics == []
    assert "!jagged.tensor<?x[?]xi64>" in hovered["contents"]["value"]

    wrong = text.replace("[%rows, -2:]", "[%rows, ::0]")
    (diagnostic, *_), _ = ask_language_server(command, wrong, {"line": 0, "character": 0})
    assert diagnostic["range"]["start"]["line"] == line
    assert "expected a step other than 0" in diagnostic["message"]


def test_the_wheel_needs_only_what_every_linux_has(scripts):
    system = {"libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"}
    libraries = list(scripts["site"].rglob("*.so"))
    assert len(libraries) == 2
    for library in libraries:
        assert needed_libraries(library) <= system
        versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", library))
        assert max(map(int, versions)) <= 35


def test_the_wheel_runs_the_readme(scripts, tmp_path):
    example, source = (find_example("README.md", language) for language in ("python", "mlir"))
    where = run(*scripts["python"], f"{example}print(jagged.__file__)", cwd=tmp_path)
    assert where.startswith(str(scripts["site"]))

    (tmp_path / "dense.mlir").write_text(source)
    commands = re.findall(r"^\S*(jagged-\w+) (dense\.mlir.*)", README, re.MULTILINE)
    assert {"jagged-opt", "jagged-run"} <= {name for name, _ in commands}
    for name, rest in commands:
        arguments = shlex.split(rest, comments=True)
        built, installed = (
            re.sub(r"TimeInMs = \d+", "", run(*command, *arguments, cwd=tmp_path))
            for command in ([BUILD / "bin" / name], scripts[name])
        )
        assert installed == built


def test_the_wheel_reads_what_its_pipelines_write(scripts):
    for flag in ["--convert-jagged-to-linalg=form=rows", "--jagged-to-nvvm=format=nvvm"]:
        run(*scripts["jagged-opt"], "--cse", input=run(*scripts["jagged-opt"], BATCH, flag))
    done = attempt(*scripts["jagged-run"], "missing.mlir")
    assert (done.returncode, done.stderr[:30]) == (1, "jagged-run: error: cannot read")


def test_the_wheel_compiles_ahead_of_time(scripts, tmp_path):
    program = build_batch_example(tmp_path, scripts["jagged-compile"])
    assert run(program).startswith("[2, 1] [0, 0] [0, 9]")
