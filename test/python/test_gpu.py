"""What the GPU path launches and reads back, on the simulated GPU."""

import ctypes
import types

import jagged
import pytest

PRELUDE = """
import jagged, numpy as np

def cost(call):
    with jagged.profile() as p:
        call()
    print(p.launches, p.host_reads)

x = jagged.from_lengths(np.arange(6.0), [2, 0, 4])
"""


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.fixture
def simulate(run_python):
    return lambda code, **more: run_python(PRELUDE + code, JAGGED_TARGET="cuda-sim", **more)


def test_declared_lengths_take_no_launch_and_no_read(simulate):
    code = """
one = jagged.from_lengths(np.arange(6.0), [1] * 6).assume(length=1)
uniform = jagged.from_lengths(np.arange(6.0), [3, 3]).assume(uniform=True)
for rows, width in [(one, None), (one, 1), (uniform, None), (uniform, 3), (uniform, 2)]:
    cost(lambda: jagged.to_dense(rows, width))
"""
    assert simulate(code).splitlines() == ["0 0"] * 5


def test_a_given_width_takes_one_launch_and_no_read(simulate):
    assert simulate("cost(lambda: jagged.to_dense(x, 3))") == "1 0"


def test_no_width_takes_one_read(simulate):
    assert simulate("cost(lambda: jagged.to_dense(x))").split()[1] == "1"


def test_constructors_and_remap_read_nothing(simulate):
    code = """
table = jagged.SortedTable.from_arrays([1], [0], miss_slot=1)
cost(lambda: jagged.remap(jagged.from_lengths([1, 2, 3], [2, 1]), table))
"""
    assert simulate(code).split()[1] == "0"


def test_a_constant_is_uploaded_once(simulate):
    uploads = simulate(f"""
f = jagged.compile('''func.func @main(%i: tensor<?xi64>) -> tensor<?xi64> {{
  %table = arith.constant dense<{list(range(1000))}> : tensor<1000xi64>
  %r = jagged.getitem %table[%i] : (tensor<1000xi64>, tensor<?xi64>) -> tensor<?xi64>
  return %r : tensor<?xi64>
}}''')
for _ in range(2):
    with jagged.profile() as p:
        assert f(np.array([7])).tolist() == [7]
    print(p.bytes_to_device >= 8000)""")
    assert uploads.split() == ["True", "False"]


def test_an_empty_result_launches_no_empty_grid(simulate):
    code = """
y = jagged.from_list([[], [8], []])[[0, 2]]
print(y.values.tolist(), y.offsets.tolist())
cost(lambda: jagged.to_dense(y, 0))
"""
    assert simulate(code).splitlines() == ["[] [0, 0, 0]", "0 0"]


def test_the_order_of_blocks_does_not_matter(simulate):
    code = """
lengths = np.random.default_rng(0).integers(0, 9, 3000)
y = jagged.from_lengths(np.arange(lengths.sum()), lengths)
print(np.array_equal(y.offsets[1:], lengths.cumsum()), y.max_length)
print(np.array_equal(jagged.from_dense(jagged.to_dense(y), lengths).values, y.values))
"""
    assert simulate(code, JAGGED_SIM_SEED="7").splitlines() == ["True 8", "True"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("gpu", "JAGGED_TARGET must be cpu, cuda or cuda-sim, but it is 'gpu'"),
        ("cuda", "the cuda target needs NVIDIA's driver"),
    ],
)
def test_a_target_that_is_not_there_is_an_error(run_python, target, message):
    if target == "cuda" and has_driver():
        pytest.skip("this machine has a CUDA driver")
    code = """
    import jagged
    try:
        jagged.from_list([[1]])
    except ValueError as error:
        print(error)
    """
    assert run_python(code, JAGGED_TARGET=target).startswith(message)


@pytest.mark.skipif(has_driver(), reason="this machine has a CUDA driver")
def test_a_cuda_array_without_a_driver_is_an_error():
    array = types.SimpleNamespace(__dlpack__=None, __dlpack_device__=lambda: (2, 1))
    with pytest.raises(ValueError, match=r"on CUDA device 1: .* needs NVIDIA's driver"):
        jagged.pad(array, [(0, 0)])
