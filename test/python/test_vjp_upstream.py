"""`--jagged-vjp` on upstream's ops, against central differences of the compiled function."""

import numpy as np
import pytest
from built_tools import run_on_arrays, run_tool

STEP = 1e-5
UNARY = (
    "absf acos asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 "
    "log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"
)
BINARY = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
# Each gives %y from %a and %b, whose elements lie between 0 and 1. All three are 2 by 2.
SCALAR = [
    *(f"%y = math.{name} %a : !t" for name in UNARY.split()),
    *(f"%y = arith.{name} %a, %b : !t" for name in BINARY.split()),
    *(f"%y = math.{name} %a, %b : !t" for name in ("atan2", "powf")),
    "%n = arith.negf %b : !t  %y = math.copysign %a, %n : !t",
    "%p = math.exp %a : !t  %y = math.acosh %p : !t",
    "%l = arith.mulf %b, %b : !t  %y = math.clampf %a to [%l, %b] : !t",
    "%y = math.fma %a, %b, %a : !t",
    "%c = arith.cmpf olt, %a, %b : !t  %y = arith.select %c, %a, %b : tensor<2x2xi1>, !t",
    "%n = arith.constant dense<3> : tensor<2x2xi32>  %y = math.fpowi %a, %n : !t, tensor<2x2xi32>",
]
STRUCTURED = [
    "%y = linalg.matmul ins(%a, %b : !t, !t) outs(%a : !t) -> !t",
    "%y = linalg.mul ins(%a, %b : !t, !t) outs(%a : !t) -> !t",
    "%y = linalg.transpose ins(%a : !t) outs(%b : !t) permutation = [1, 0]",
    """%z = arith.constant dense<0.0> : tensor<2xf64>
    %s = linalg.reduce {arith.addf} ins(%a : !t) outs(%z : tensor<2xf64>) dimensions = [1]
    %y = linalg.broadcast ins(%s : tensor<2xf64>) outs(%b : !t) dimensions = [0]""",
    """%i = arith.constant 1 : index  %e = tensor.extract %b[%i, %i] : !t
    %y = linalg.map ins(%a : !t) outs(%a : !t) (%in: f64, %out: f64) {
      %p = arith.mulf %in, %e : f64  linalg.yield %p : f64
    }""",
    """%i = arith.constant 0 : index  %e = tensor.extract %a[%i, %i] : !t
    %f = tensor.extract %b[%i, %i] : !t  %y = tensor.from_elements %e, %f, %f, %e : !t""",
    """%l = tensor.collapse_shape %a [[0, 1]] : !t into tensor<4xf64>
    %s = tensor.extract_slice %l[1] [2] [2] : tensor<4xf64> to tensor<2xf64>
    %c = tensor.expand_shape %s [[0, 1]] output_shape [2, 1] : tensor<2xf64> into tensor<2x1xf64>
    %y = tensor.insert_slice %c into %b[0, 1] [2, 1] [1, 1] : tensor<2x1xf64> into !t""",
    """%n = arith.constant dense<4> : tensor<1xi64>  %m = arith.constant dense<2> : tensor<2xi64>
    %l = tensor.reshape %a(%n) : (!t, tensor<1xi64>) -> tensor<4xf64>
    %y = tensor.reshape %l(%m) : (tensor<4xf64>, tensor<2xi64>) -> !t""",
    *(
        f"""%i = arith.constant 0 : index  %e = tensor.extract %a[%i, %i] : !t
        %f = tensor.extract %b[%i, %i] : !t  %c = arith.cmpf {relation}, %e, %f : f64
        %y = scf.if %c -> !t {{ %p = arith.mulf %a, %b : !t  scf.yield %p : !t }}
        else {{ scf.yield %b : !t }}"""
        for relation in ("olt", "ogt")
    ),
]


def write_function(bodies):
    """`@f` takes a pair of operands for each body, and stacks their results."""
    stack = f"tensor<{len(bodies)}x2x2xf64>"
    lines, calls = ["!t = tensor<2x2xf64>"], []
    for n, body in enumerate(bodies):
        place = f"[{n}, 0, 0] [1, 2, 2] [1, 1, 1]"
        lines.append(f"func.func private @op{n}(%a: !t, %b: !t) -> !t {{ {body}  return %y : !t }}")
        calls += [f"%{x}{n} = tensor.extract_slice %{x}{place} : {stack} to !t" for x in "ab"]
        calls.append(f"%y{n} = call @op{n}(%a{n}, %b{n}) : (!t, !t) -> !t")
        calls.append(f"%s{n + 1} = tensor.insert_slice %y{n} into %s{n}{place} : !t into {stack}")
    lines.append(f"func.func @f(%a: {stack}, %b: {stack}) -> {stack} {{")
    lines.append(f"%s0 = arith.constant dense<0.0> : {stack}")
    return "\n".join([*lines, *calls, f"return %s{len(bodies)} : {stack} }}"])


@pytest.mark.cpu_only
@pytest.mark.parametrize("bodies", [SCALAR, STRUCTURED], ids=["scalar", "structured"])
def test_gradients_are_slopes(rng, tmp_path, bodies):
    source = run_tool("jagged-opt", "--jagged-vjp", source=write_function(bodies))

    def run(function, inputs, count):
        return np.array(run_on_arrays(tmp_path, source, function, inputs, count))

    point, direction = rng.uniform(0.1, 0.9, (2, 2, len(bodies), 2, 2))
    upstream = rng.normal(size=point.shape[1:])
    after, before = (run("f", point + step * direction, 1)[0] for step in (STEP, -STEP))
    slopes = ((after - before) * upstream).sum((1, 2)) / (2 * STEP)
    found = (run("f_vjp", [upstream, *point], 2) * direction).sum((0, 2, 3))
    assert dict(zip(bodies, found, strict=True)) == pytest.approx(
        dict(zip(bodies, slopes, strict=True)), abs=1e-6
    )
