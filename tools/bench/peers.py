"""Imports each library on first use and gives them all the same thread count."""

import functools
import importlib
import importlib.metadata
import os
from typing import Any

from inputs import Array

JAGGED = "jagged"
FBGEMM = "FBGEMM"
TENSORFLOW = "TensorFlow"
ONNX_RUNTIME = "ONNX Runtime"
TORCH = "torch"
NUMPY = "NumPy"
TORCHREC = "TorchRec"
TORCH_COMPILE = "torch.compile"
PADDLE = "Paddle"
TRACT = "tract"
AWKWARD = "Awkward"
ARROW = "Arrow"
IREE = "IREE"
POLARS = "Polars"
NUMBA = "Numba"
COPY = "copy"
# Other work, which shows how fast a case could be at best.
YARDSTICK = "yardstick"

DISTRIBUTIONS = {
    FBGEMM: "fbgemm-gpu-cpu",
    TENSORFLOW: "tensorflow-cpu",
    ONNX_RUNTIME: "onnxruntime",
    TORCH: "torch",
    TORCHREC: "torchrec",
    TORCH_COMPILE: "torch",
    NUMPY: "numpy",
    PADDLE: "paddlepaddle",
    TRACT: "tract",
    AWKWARD: "awkward",
    ARROW: "pyarrow",
    IREE: "iree-base-runtime",
    POLARS: "polars",
    NUMBA: "numba",
}


# What keeps each library that has such a setting from using AVX-512.
AVX2_ONLY = {
    "JAGGED_CPU": "x86-64-v3",
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def environment(count: int) -> dict[str, str]:
    """The environment of a child process whose libraries each get `count` threads."""
    names = [f"{name}_NUM_THREADS" for name in ("JAGGED", "OMP", "MKL", "OPENBLAS", "NUMBA")]
    names.append("POLARS_MAX_THREADS")
    defaults = {
        # NumPy asks for huge pages by default. torch, and so FBGEMM, does only when told to.
        "THP_MEM_ALLOC_ENABLE": "1",
        # glibc moves these limits with the history of frees, so one candidate could make the
        # next fault its whole result in on every call. 32 MiB is where the first one settles.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
        "TF_CPP_MIN_LOG_LEVEL": "2",
    }
    return {**defaults, **os.environ, **dict.fromkeys(names, str(count))}


def threads() -> int:
    return int(os.environ["JAGGED_NUM_THREADS"])


def versions() -> dict[str, str]:
    found = {}
    for library, distribution in DISTRIBUTIONS.items():
        try:
            found[library] = importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            found[library] = "not installed"
    return found


@functools.cache
def jagged() -> Any:
    return importlib.import_module("jagged")


@functools.cache
def torch() -> Any:
    module = importlib.import_module("torch")
    module.set_num_threads(threads())
    return module


def blocks() -> Any:
    torch()
    return importlib.import_module("torch_blocks")


@functools.cache
def _inference_mode() -> Any:
    # The cache keeps the guard alive, so the mode lasts as long as the process.
    guard = torch().inference_mode()
    guard.__enter__()
    return guard


def tensor(array: Array) -> Any:
    """A torch view of `array`, in inference mode so that no call pays for autograd."""
    _inference_mode()
    return torch().from_numpy(array)


@functools.cache
def fbgemm() -> Any:
    operators = torch().ops.fbgemm
    importlib.import_module("fbgemm_gpu")
    return operators


@functools.cache
def torchrec() -> Any:
    torch()
    _inference_mode()
    importlib.import_module("torchrec.modules.mc_modules")
    return importlib.import_module("torchrec")


def mch_module(size: int, policy: str) -> Any:
    """TorchRec's sorted table, which evicts in every training step."""
    modules = torchrec().modules.mc_modules
    return modules.MCHManagedCollisionModule(
        size, torch().device("cpu"), getattr(modules, policy)(), eviction_interval=1
    )


@functools.cache
def tensorflow() -> Any:
    module = importlib.import_module("tensorflow")
    module.config.threading.set_intra_op_parallelism_threads(threads())
    module.config.threading.set_inter_op_parallelism_threads(threads())
    return module
