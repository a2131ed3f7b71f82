# ruff: noqa: F821
# lit defines `config`. It finds the tools on the PATH, and FileCheck there or in Debian's LLVM.

import os
import shutil

import lit.formats

config.name = "recency"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.environment["PATH"] = os.environ["PATH"] + os.pathsep + "/usr/lib/llvm-22/bin"

# The tests that need no dialect of yours also run with the tools that `pip` installs.
if shutil.which("recency-opt"):
    config.available_features.add("recency")
