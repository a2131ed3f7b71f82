import os
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("guard_pages", "nested", "outcomes", "reference")


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "cpu_only: about the tools, CPU threads or guard pages, or too slow on a simulated GPU",
    )
    config.addinivalue_line("markers", "gpu_only: left to the run that sets JAGGED_TARGET")
    config.addinivalue_line("markers", "large: needs gigabytes, and is left to `make test-large`")
    config.addinivalue_line("markers", "unsanitized: needs the C library's own heap and signals")


def pytest_runtest_setup(item):
    if item.get_closest_marker("unsanitized") and "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("AddressSanitizer has replaced the heap and the handler of SIGSEGV")
    if item.get_closest_marker("cpu_only") and (target := os.environ.get("JAGGED_TARGET")):
        pytest.skip(f"only for the CPU, but JAGGED_TARGET is {target}")
    if item.get_closest_marker("gpu_only") and not os.environ.get("JAGGED_TARGET"):
        pytest.skip("runs when JAGGED_TARGET is cuda-sim or cuda")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAGGED_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so a failure repeats when the test runs alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new process that can import the tests' helpers, and gives what it printed."""

    def run(code, **variables):
        path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(path), **variables},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
