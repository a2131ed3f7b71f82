"""`jagged.compile`: functions in IR, called with Python's types."""

import pickle
import subprocess

import jagged
import numpy as np
import pytest
from built_tools import BUILD

ROWS = "!jagged.tensor<?x[?]xf32>"
DENSE = f"""func.func @main(%x: {ROWS}, %width: index, %fill: f32) -> tensor<?x?xf32> {{
  %d = jagged.to_dense %x fill %fill sizes [1 = %width] : ({ROWS}, f32, index) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}}"""
PADDED = [[1, 2, 9], [9, 9, 9], [3, 9, 9]]


def rows(lists=([1, 2], [], [3]), dtype=np.float32):
    return jagged.from_list(list(lists), dtype=dtype)


def identity(kind):
    return jagged.compile(f"func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}")


def test_text_bytecode_and_files_agree(tmp_path):
    bytecode = subprocess.check_output(
        [BUILD / "bin/jagged-opt", "--emit-bytecode"], input=DENSE.encode()
    )
    (binary := tmp_path / "a b.mlirbc").write_bytes(bytecode)
    (saved := tmp_path / 'ü".mlir').write_text(DENSE, encoding="utf-8-sig", newline="\r\n")
    for source in (DENSE, DENSE.encode(), bytecode, binary, saved):
        assert jagged.compile(source)(rows(), 3, 9).tolist() == PADDED


def test_one_program_serves_all_sizes():
    f = pickle.loads(pickle.dumps(jagged.compile(DENSE)))
    f(rows(), 3, 9.0)
    with jagged.profile() as seen:
        assert f(rows([[5]]), 2, 0.5).tolist() == [[5, 0.5]]
    assert seen.compilations == 0


def test_it_fuses_and_has_a_gradient():
    f = jagged.compile(DENSE)
    chain = jagged.jit(lambda x: f(x[:, -1:] * 2, 2, 0))
    assert chain(rows()).tolist() == [[4, 0], [0, 0], [6, 0]]
    assert chain.explain(rows()).count("is fused") == 2
    upstream = np.float32([[7], [8], [9]])
    assert jagged.vjp(f)(upstream, rows(), 1, 0).to_list() == [[7, 0], [], [9]]


def test_results_of_every_kind():
    f = jagged.compile(
        f"""func.func @other(%x: {ROWS}, %n: i32, %a: tensor<2xindex>)
            -> ({ROWS}, index, i32, f32, tensor<2xindex>) {{
          %rows = jagged.row_count %x : ({ROWS}) -> index
          %half = arith.constant 0.5 : f32
          return %x, %rows, %n, %half, %a : {ROWS}, index, i32, f32, tensor<2xindex>
        }}""",
        function="other",
    )
    x = rows()
    same, *numbers, array = f(x, 7, [4, 5])
    assert same.to_list() == x.to_list()
    assert not np.shares_memory(same.values, x.values)
    assert numbers == [3, 7, 0.5]
    assert list(map(type, numbers)) == [int, int, float]
    assert array.tolist() == [4, 5]
    assert array.dtype == np.int64


def test_recursion():
    factorial = jagged.compile("""func.func @main(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %goes_on = arith.cmpi sgt, %n, %one : i64
      cf.cond_br %goes_on, ^recur, ^end
    ^recur:
      %less = arith.subi %n, %one : i64
      %rest = call @main(%less) : (i64) -> i64
      %product = arith.muli %rest, %n : i64
      return %product : i64
    ^end:
      return %one : i64
    }""")
    assert factorial(5) == 120


def test_signed_elements():
    f = identity("!jagged.tensor<?x[?]xsi16>")
    assert f(rows([[-1], [2]], np.int16)).to_list() == [[-1], [2]]


def test_keyed_tensors():
    kind = '!jagged.keyed<["{}", "{}"], !jagged.tensor<?x[?]xi64>, weights = f32>'.format
    f = jagged.compile(
        f"""func.func @main(%k: {kind(*"ab")}) -> {kind(*"ba")} {{
          %r = jagged.keyed_permute %k [1, 0] : ({kind(*"ab")}) -> {kind(*"ba")}
          return %r : {kind(*"ba")}
        }}"""
    )
    parts = np.array([1, 2, 3]), np.array([2, 0, 0, 1]), np.float32([4, 5, 6])
    swapped = f(jagged.KeyedJaggedTensor(["a", "b"], *parts))
    assert swapped.keys == ["b", "a"]
    assert swapped.stride == 2
    assert swapped["b"].to_list() == [[], [3]]
    assert swapped.weights.tolist() == [6, 4, 5]
    with pytest.raises(TypeError, match="argument 0 must be a"):
        f(jagged.KeyedJaggedTensor(["b", "a"], *parts))


def test_branches_calls_and_constants():
    f = jagged.compile(
        f"""ml_program.global private @scale(dense_resource<blob> : tensor<1xf32>) : tensor<1xf32>
        func.func @times(%x: {ROWS}) -> {ROWS} attributes {{no_inline}} {{
          %c0 = arith.constant 0 : index
          %scales = ml_program.global_load_const @scale : tensor<1xf32>
          %scale = tensor.extract %scales[%c0] : tensor<1xf32>
          %y = jagged.map %x, %scale : ({ROWS}, f32) -> {ROWS} {{
          ^bb0(%a: f32, %b: f32):
            %c = arith.mulf %a, %b : f32
            jagged.yield %c : f32
          }}
          return %y : {ROWS}
        }}
        func.func @main(%x: {ROWS}, %scales: i1) -> {ROWS} {{
          cf.cond_br %scales, ^scale, ^keep
        ^scale:
          %y = call @times(%x) : ({ROWS}) -> {ROWS}
          return %y : {ROWS}
        ^keep:
          return %x : {ROWS}
        }}
        {{-# dialect_resources: {{builtin: {{blob: "0x0400000000004040"}}}} #-}}"""
    )
    pairs = rows([[1, 2]]).assume(uniform=True)
    assert f(pairs, False).to_list() == [[1, 2]]
    assert jagged.jit(lambda x: f(f(x, True), True))(pairs).to_list() == [[9, 18]]


@pytest.mark.parametrize(
    ("kind", "good", "bad", "message"),
    [
        ("tensor<2x?xf32>", np.ones((2, 3), "f"), np.ones((3, 2), "f"), "size 2 on axis 0"),
        ("!jagged.tensor<?x[2]xf32>", [[1, 2]], [[1, 2], [3]], "row 1"),
        ("!jagged.tensor<1x[?]xf32>", [[1, 2]], [[1, 2], [3]], "2 rows"),
    ],
)
def test_sizes_and_facts_are_checked(kind, good, bad, message):
    f, wrap = identity(kind), rows if "jagged" in kind else np.asarray
    assert len(f(wrap(good))) == len(good)
    with pytest.raises(ValueError, match=message):
        f(wrap(bad))


def test_a_computed_inner_size_is_checked():
    f = identity("!jagged.tensor<?x[?]x2xf32>")
    cut = jagged.jit(lambda x, n: f(x[:, :, :n]))
    x = jagged.from_lengths(np.ones((1, 3), "f"), [1])
    assert cut(x, 2).to_list() == [[[1, 1]]]
    with pytest.raises(ValueError, match="argument 0 must have size 2 on axis 2"):
        cut(x, 1)


def test_a_fault_names_its_line(tmp_path):
    (file := tmp_path / "model.mlir").write_text(DENSE)
    with pytest.raises(ValueError, match=r"-5.*model\.mlir:2:8"):
        jagged.compile(file)(rows(), -5, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((rows(), 3), "takes 3 arguments, but got 2"),
        ((rows(dtype=np.float64), 3, 0), "argument 0 must be a .*xf32>.*xf64"),
        ((np.ones(2, "f"), 3, 0), "argument 0 must be a .*jagged"),
        ((rows(), 2.5, 0), "argument 1 must be an integer"),
        ((rows(), 2, [0]), "argument 2 must be a number"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(TypeError, match=message):
        jagged.compile(DENSE)(*arguments)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (DENSE.replace("@main", "@f"), ValueError, "no function with a body named 'main'"),
        (DENSE.replace("%d :", "%e :"), ValueError, "<string>:3: use of undeclared"),
        (DENSE.encode("utf-16"), ValueError, "UTF-16"),
        (b"ML\xefR\0\0", ValueError, "<string>"),
        ("model.mlir", TypeError, "pass Path"),
        ("func.func @main(%x: tensor<i7>) { return }", TypeError, "argument 0 is or holds a i7"),
    ],
)
def test_bad_source(source, error, message):
    with pytest.raises(error, match=message):
        jagged.compile(source)
