# ruff: noqa: F821
# lit defines `config` and `lit_config`.

import os
import shlex
import shutil
from pathlib import Path

import lit.formats

tests = Path(__file__).parent
build = Path(config.build_dir)

config.name = "jagged"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")

path = [str(build / "bin"), config.llvm_tools_dir, config.environment["PATH"]]
toolkit = os.environ.get("CUDA_ROOT")
if ptxas := shutil.which("ptxas", path=toolkit and f"{toolkit}/bin"):
    tools = Path(ptxas).resolve().parent
    config.available_features.add("ptxas")
    config.environment["CUDA_ROOT"] = str(tools.parent)
    path.insert(0, str(tools))
else:
    lit_config.note("ptxas was not found, so the tests that assemble GPU kernels are skipped")
config.environment["PATH"] = os.pathsep.join(path)

python = shlex.quote(config.python)
everywhere = f"{python} -I -S {shlex.quote(str(tests / 'run_everywhere.py'))}"
config.substitutions += [
    ("%{python}", python),
    ("%{plugin}", shlex.quote(str(build / "lib" / "JaggedPlugin.so"))),
    ("%{runtime}", shlex.quote(str(build / "lib" / "libJaggedRuntime.so"))),
    ("%{runner-utils}", shlex.quote(f"{config.llvm_lib_dir}/libmlir_c_runner_utils.so")),
    ("%{everywhere}", everywhere),
    ("%{run-everywhere}", f"{everywhere} results %s"),
    ("%{fault-everywhere}", f"{everywhere} fault %s"),
    # Takes a prefix. Whole lines, so that `index = 3` does not match `index = 30`.
    ("%{expect}", "FileCheck %s --match-full-lines --check-prefix"),
]

host = ["env", f"PYTHONPATH={build / 'python'}"]
if config.asan_library:
    # The plugin and the package are instrumented, so their hosts must start with the sanitizer.
    preload = f"LD_PRELOAD={config.asan_library}"
    config.substitutions.append(
        (r"mlir-opt(?= \S+ --load-)", shlex.join(["env", preload, "mlir-opt"]))
    )
    host += [preload, f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')} detect_leaks=0"]
config.substitutions.append(("%{python-with-jagged}", shlex.join([*host, config.python])))
