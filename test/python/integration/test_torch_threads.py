"""Beside PyTorch, calls run on its threads. Each case needs a process that has started none."""

import os
import signal
import subprocess
import sys

import pytest


def count_threads():
    return len(os.listdir("/proc/self/task"))


def main(case):
    import jagged.torch as jt
    import numpy as np
    import torch

    torch.set_num_threads(1 if case == "one" else 3)
    before = count_threads()
    x = jt.from_lengths(torch.from_numpy(np.ones(400_000, "f4")), np.full(200_000, 2))

    def use_jagged():
        assert jt.to_dense(x, 3).numpy().sum() == 400_000

    def use_torch():
        assert torch.ones(1 << 20).sum() == 1 << 20

    use_jagged()
    if case == "fork":
        if (child := os.fork()) == 0:
            signal.alarm(60)
            use_torch(), use_jagged()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        use_jagged()
    print(count_threads() - before, end=" ")
    use_torch()
    print(count_threads() - before)


@pytest.mark.parametrize(
    ("case", "setting", "started"),
    [("one", "", "0 0"), ("three", "3", "2 2"), ("three", "2", "1 3"), ("fork", "", "2 2")],
)
def test_the_threads_that_jagged_and_then_pytorch_start(case, setting, started):
    variables = {**os.environ, "JAGGED_NUM_THREADS": setting, "OMP_NUM_THREADS": "1"}
    found = subprocess.check_output([sys.executable, __file__, case], env=variables, text=True)
    assert found.strip() == started


if __name__ == "__main__":
    main(sys.argv[1])
