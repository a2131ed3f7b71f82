"""Beside PyTorch, calls run on its threads. Each case needs a process that has started none."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest


def count_threads():
    # A thread that has been joined is listed until it has had a core again.
    time.sleep(0.5)
    return len(os.listdir("/proc/self/task"))


def fork_and_wait():
    """Gives whether this is the child. The parent goes on once that has ended well."""
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        return False
    signal.alarm(60)
    return True


def main(case):
    import numpy as np
    import torch

    if case == "late import":
        torch.set_num_threads(3)
        torch.ones(1 << 20).sum()
        if not fork_and_wait():
            return
    import jagged.torch as jt

    torch.set_num_threads(1 if case == "one" else 3)
    before, counts = count_threads(), []
    x = jt.from_lengths(torch.from_numpy(np.ones(400_000, "f4")), np.full(200_000, 2))

    def use_jagged():
        assert jt.to_dense(x, 3).numpy().sum() == 400_000

    def use_torch():
        assert torch.ones(1 << 20).sum() == 1 << 20

    use_jagged()
    if case == "late import":
        # PyTorch's own ops would wait for the parent's threads.
        return print("done")
    if case == "one":
        other = threading.Thread(target=lambda: (use_jagged(), counts.append(count_threads())))
        other.start()
        other.join()
        assert counts.pop() == before + 1
    if case == "three":
        tiny = x.with_values(torch.from_numpy(np.full(400_000, 1e-40, "f4")))
        torch.set_flush_denormal(True)
        assert not any((tiny * 2.0).values.numpy().view("i4").any() for _ in range(50))
    if case == "fork":
        if fork_and_wait():
            use_torch(), use_jagged()
            os._exit(0)
        use_jagged()
    print(count_threads() - before, end=" ")
    use_torch()
    print(count_threads() - before)


@pytest.mark.parametrize(
    ("case", "setting", "started"),
    [
        ("one", "", "0 0"),
        ("three", "3", "2 2"),
        ("three", "2", "1 3"),
        ("fork", "", "2 2"),
        ("late import", "", "done"),
    ],
)
def test_the_threads_that_jagged_and_then_pytorch_start(case, setting, started):
    variables = {**os.environ, "JAGGED_NUM_THREADS": setting, "OMP_NUM_THREADS": "2"}
    # NumPy would start threads too, and end them at a fork.
    variables["OPENBLAS_NUM_THREADS"] = "1"
    found = subprocess.check_output([sys.executable, __file__, case], env=variables, text=True)
    assert found.strip() == started


if __name__ == "__main__":
    main(sys.argv[1])
