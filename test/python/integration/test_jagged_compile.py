"""Libraries that are compiled ahead of time, called from C."""

import ctypes
import re
import shutil

import pytest
from programs import (
    BUILD,
    EXAMPLES,
    TOOLS_ON_PATH,
    attempt,
    build_batch_example,
    build_c_program,
    find_example,
    run,
)

COMPILE = BUILD / "bin" / "jagged-compile"
BATCH = "[2, 1] [0, 0] [0, 9] "


def constant_function(name, number):
    return f"""func.func @"{name}"() -> i32 {{
      %number = arith.constant {number} : i32
      return %number : i32
    }}\n"""


def compile_source(folder, source, library, *flags):
    run(COMPILE, "-", "-o", library, *flags, input=source, cwd=folder)


def run_main(folder, header, library, body, **options):
    source = folder / ("main.cpp" if options else "main.c")
    source.write_text(f'#include "{header}"\n#include <stdio.h>\nint main(void) {{\n{body}\n}}\n')
    return run(build_c_program(folder, source, library, **options))


def print_numbers(names):
    show = 'printf("%d ", *(int32_t *)result.tensor->dl_tensor.data);'
    calls = [f"if ({name}(NULL, &result)) return 1;\n{show}" for name in names]
    return "\n".join(["JaggedResult result;", *calls])


def test_a_c_program_lends_its_allocator_and_executor(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    commands = find_example("docs/guides/deployment.md", "sh")
    rows, counts = run("sh", "-ec", commands, cwd=tmp_path, env=TOOLS_ON_PATH).splitlines()
    assert rows == BATCH
    assert re.fullmatch(r"parallel loops: [1-9]\d*, live blocks: 1 and then 0", counts)


def test_gpu_code_runs_on_the_simulator(tmp_path):
    rows, counts = run(build_batch_example(tmp_path, [COMPILE], "cuda-sim")).splitlines()
    assert (rows, counts) == (BATCH, "parallel loops: 0, live blocks: 1 and then 0")


def test_cuda_library_holds_its_kernels_and_loads_without_a_driver(tmp_path):
    program = build_batch_example(tmp_path, [COMPILE], "cuda")
    library = (tmp_path / "libbatch.so").read_bytes()
    assert b".target sm_80" in library
    assert b".entry jagged_kernel_0" in library
    done = attempt(program)
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        assert done.returncode == 1
        assert done.stderr.startswith("the cuda target needs NVIDIA's driver")
    else:
        assert done.stdout.startswith(BATCH)


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_scalars_jagged_results_and_faults(tmp_path, target):
    source = """
    !rows = !jagged.tensor<?x[?]xf32, i32>
    func.func @pad(%x: !rows, %low: index, %fill: f32) -> (!rows, index) {
      %padded = jagged.pad %x low [0, %low] high [0, 0] fill %fill : (!rows, index, f32) -> !rows
      %longest = call @memcpy(%padded) : (!rows) -> index
      return %padded, %longest : !rows, index
    }
    func.func @memcpy(%x: !rows) -> index {
      %longest = jagged.max_length %x : (!rows) -> index
      return %longest : index
    }
    func.func @halves(%x: !jagged.tensor<?x[?]xbf16>, %fill: bf16, %flag: i1, %byte: ui8)
        -> tensor<?x?xbf16> {
      %d = jagged.to_dense %x fill %fill : (!jagged.tensor<?x[?]xbf16>, bf16) -> tensor<?x?xbf16>
      return %d : tensor<?x?xbf16>
    }
    func.func @keyed(%k: !jagged.keyed<["a\\0A*/\\5C"], !rows>) { return }
    func.func private @unused() { return }
    """
    compile_source(tmp_path, source, "librows.so.1", f"--target={target}")
    symbols = run("nm", "--dynamic", "--defined-only", "-j", tmp_path / "librows.so.1").split()
    names = ["halves", "keyed", "memcpy", "pad"]
    assert symbols == [f"jagged_function_rows_{name}" for name in names]
    body = r"""
    float values[] = {1, 2, 3};
    int32_t offsets[] = {0, 2, 2, 3};
    int64_t sizes[] = {3, 4};
    DLTensor v = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &sizes[0], NULL, 0};
    DLTensor o = {offsets, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &sizes[1], NULL, 0};
    JaggedResult results[3];
    if (rows_pad(NULL, &v, &o, 1, -0.5f, results)) return 1;
    for (int i = 0; i < results[0].tensor->dl_tensor.shape[0]; ++i)
      printf("%g ", ((float *)results[0].tensor->dl_tensor.data)[i]);
    printf("%d ", ((int32_t *)results[1].tensor->dl_tensor.data)[2]);
    printf("%ld\n", *(int64_t *)results[2].tensor->dl_tensor.data);
    offsets[3] = 7;
    if (rows_memcpy(NULL, &v, &o, results) != JAGGED_INVALID_VALUE) return 1;
    puts(jaggedLastError());
    """
    compiler = ("c++", "-std=c++17")
    numbers, fault = run_main(
        tmp_path, "rows.h", "librows.so.1", body, compiler=compiler
    ).splitlines()
    assert numbers == "-0.5 1 2 -0.5 -0.5 3 4 3"
    assert "row 2" in fault


def test_the_program_defines_what_the_file_only_declares(tmp_path):
    source = """func.func private @rand() -> i32
    func.func @f() -> i32 {
      %number = call @rand() : () -> i32
      return %number : i32
    }"""
    compile_source(tmp_path, source, "libouter.so")
    body = print_numbers(["outer_f"]) + "}\nint rand(void) { return 4;"
    assert run_main(tmp_path, "outer.h", "libouter.so", body) == "4 "


@pytest.mark.parametrize("memory", ["kept", "jaggedRuntimeAllocate(8)"])
def test_a_declared_function_gives_a_tensor(tmp_path, memory):
    source = """func.func private @make() -> tensor<2xi32> attributes {llvm.emit_c_interface}
    func.func @f() -> tensor<2xi32> {
      %a = call @make() : () -> tensor<2xi32>
      return %a : tensor<2xi32>
    }
    func.func @g() -> tensor<2xi32> {
      %a = call @make() : () -> tensor<2xi32>
      %b = arith.addi %a, %a : tensor<2xi32>
      return %b : tensor<2xi32>
    }"""
    compile_source(tmp_path, source, "libouter.so")
    body = f"""{print_numbers(["outer_g", "outer_f"])}
      extern int32_t kept[2];
      kept[0] = 0;
      printf("%d", *(int32_t *)result.tensor->dl_tensor.data);
      result.tensor->deleter(result.tensor);
    }}
    int32_t kept[2];
    void *jaggedRuntimeAllocate(size_t);
    typedef struct {{ int32_t *block, *data; int64_t offset, size, stride; }} List;
    void _mlir_ciface_make(List *list) {{
      int32_t *data = {memory};
      data[0] = 4;
      *list = (List){{data, data, 0, 2, 1}};"""
    assert run_main(tmp_path, "outer.h", "libouter.so", body) == "8 4 4"


def test_function_names_stay_text(tmp_path):
    names = {
        "main": "main",
        r"say \22hi\22": "say_20_22hi_22",
        "行": "_E8_A1_8C",
        r"*/\0A#error x\5C": "_2A_2F_0A_23error_20x_5C",
        r"a\00b": "a_00b",
        "??/": "_3F_3F_2F",
        r"\E2\80\AE\FF": "_E2_80_AE_FF",
        "jagged.main.0": "jagged_2Emain_2E0",
    }
    source = "".join(constant_function(name, number) for number, name in enumerate(names))
    compile_source(tmp_path, source, "libodd.so")
    header = (tmp_path / "odd.h").read_text(encoding="utf-8")
    assert [name for name in names if f'@"{name}"'.replace(r"\5C", r"\\") not in header] == []
    body = print_numbers(f"odd_{name}" for name in names.values())
    assert run_main(tmp_path, "odd.h", "libodd.so", body) == "0 1 2 3 4 5 6 7 "


@pytest.mark.parametrize(
    ("library", "function"),
    [
        ("-o, `touch ran`;$(touch ran) 'é.so", "_2Do_2C_20_60touch_20ran_60_3B_24_28touch"),
        ("@9.so", "_409"),
        ("lib9 lives.so", "_39_20lives"),
    ],
)
def test_output_paths_stay_text(tmp_path, library, function):
    folder = tmp_path / 'a "b", c\n'
    folder.mkdir()
    compile_source(folder, constant_function("f", 7), library, "--header=api.h")
    assert {file.name for file in folder.iterdir()} == {library, "api.h"}
    assert f"soname: [{library}]" in run(
        "readelf", "-d", folder / library, env={"LC_ALL": "C.UTF-8"}
    )
    (name,) = re.findall(rf"JaggedStatus ({function}\w*)", (folder / "api.h").read_text())
    assert run_main(folder, "api.h", library, print_numbers([name])) == "7 "


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("func.func", [], "is not valid IR"),
        ("func.func private @f() { return }", [], "defines no public function"),
        (
            "func.func @f(%m: memref<?xf32>) { return }",
            [],
            "cannot pass or receive 'memref<?xf32>'",
        ),
        (
            constant_function("a.b", 0) + constant_function("a_2Eb", 0),
            [],
            "both be named old_a_2Eb",
        ),
        (None, ["--target=tpu"], "unknown target 'tpu'"),
        (None, ["--cpu=z80"], "unknown CPU 'z80'"),
        (None, ["--cc=no-such-cc"], "'no-such-cc' is not on the PATH"),
        (None, ["--cc=false"], "could not link"),
        (None, ["--header=missing/old.h"], "its folder does not exist"),
        (None, ["--header=."], "it is not a regular file"),
        (None, ["--header=./in.mlir"], "need different paths"),
        (None, ["--header=libold.so"], "need different paths"),
    ],
)
def test_a_failure_names_its_cause_and_changes_no_file(tmp_path, source, flags, message):
    files = {"in.mlir": source or constant_function("f", 0), "libold.so": "old"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = attempt(COMPILE, "in.mlir", "-o", "libold.so", *flags, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_only_its_own_header_is_replaced(tmp_path):
    command = [COMPILE, EXAMPLES / "batch.mlir", "-o", tmp_path / "libbatch.so"]
    (tmp_path / "batch.h").write_text("int mine;")
    assert "was not written by this tool" in attempt(*command).stderr
    assert (tmp_path / "batch.h").read_text() == "int mine;"
    run(*command, "--header", tmp_path / "batch.h")
    run(*command, "--name=other")
    assert "other_recent(" in (tmp_path / "batch.h").read_text()
