// Composites of maps and reductions. They compute narrow floats in `f32`. JaggedOps.td includes
// this file.

def Jagged_AggregateOp : Jagged_PartsOp<"aggregate", [AttrSizedOperandSegments]> {
  let summary = "A statistic over any axes";
  let description = [{
    It has the kinds of `reduce`, and more. An empty row gives 1 for `prod`, true for `all`, -inf for
    `logsumexp`, -1 for `argmax` and `argmin`, and otherwise 0. The first of tied items is the
    `argmax`. `var` divides by the count less the `correction`, and `average` by the weights' sum.
    `initial` is one more item of every row, but for `argmax` and `argmin` only replaces the -1.

    With no `axes` it takes the last jagged one. Several are taken as one, so empty rows among them
    count for nothing. Along a jagged axis that others follow, the rows are aligned at their start:
    `[[[1, 2], [], [3]]]` has the sum `[[4, 2]]` along axis 1.

    - (C1) The elements are integers or floats, or complex for a sum or a mean. `mean`, `average`,
      `var` and `logsumexp` take no integers, and only `any` and `all` take `i1`.
    - (C2) Only `sum`, `mean`, `max`, `min` and `average` take `weights`, which are as for `reduce`.
    - (C3) The axes ascend. A dense input names at least one, and a jagged one not axis 0. `argmax`
      and `argmin` take one axis, which no jagged one follows.
    - (C4) `initial` has the type of a result's elements without a sign. `mean`, `average` and `var`
      take none.

    ```mlir
    %spread = jagged.aggregate var %x axes [1, 2] : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Jagged_Statistic:$kind, Jagged_DenseOrJagged:$input,
                       Optional<Jagged_TensorType>:$weights, Optional<Jagged_Element>:$initial,
                       OptionalAttr<DenseI64ArrayAttr>:$axes,
                       DefaultValuedAttr<I64Attr, "0">:$correction);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $kind $input (`weights` $weights^)? (`initial` $initial^)? (`axes` $axes^)?
    (`correction` $correction^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_SoftmaxOp : Jagged_PartsOp<"softmax", [Jagged_KeepsLayout]> {
  let summary = "`exp(x - m) / sum(exp(x - m))` for the maximum `m` of a row, or its logarithm";
  let description = [{
    A row of only -inf, or with a NaN or +inf, is NaN throughout. With `safe`, as in attention, the
    first gives weights of 0. `axis` is as for `reduce`.

    - (C1) The elements are floats of 16 to 64 bits.
    - (C2) `axis` is an axis of a dense input, or an inner axis of a jagged one.

    ```mlir
    %y = jagged.softmax log %x : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, OptionalAttr<I64Attr>:$axis, UnitAttr:$log,
                       UnitAttr:$safe);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    (`safe` $safe^)? (`log` $log^)? $input (`axis` $axis^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_CumsumOp : Jagged_PartsOp<"cumsum", [Jagged_KeepsLayout]> {
  let summary = "The `scan` that adds";
  let description = [{
    - (C1) The elements are integers or floats of at most 64 bits.
    - (C2) `axis` is an axis of a dense input, or an inner axis of a jagged one.

    ```mlir
    %y = jagged.cumsum %x exclusive : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, OptionalAttr<I64Attr>:$axis,
                       UnitAttr:$exclusive, UnitAttr:$reverse);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $input (`axis` $axis^)? (`exclusive` $exclusive^)? (`reverse` $reverse^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_ActivateOp : Jagged_PartsOp<"activate", [Jagged_KeepsLayout]> {
  let summary = "An activation function of each element";
  let description = [{
    `relu` is `max(x, 0)`, `sigmoid` is `1 / (1 + exp(-x))`, `silu` is `x sigmoid(x)`, and `gelu` is
    `x (1 + erf(x / sqrt(2))) / 2`.

    - (C1) The elements are floats of 16 to 64 bits.

    ```mlir
    %y = jagged.activate gelu %x : (!jagged.tensor<?x[?]x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
    ```
  }];
  let arguments = (ins Jagged_Activation:$kind, Jagged_DenseOrJagged:$input);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type(operands, results)";
}

def Jagged_NormalizeOp : Jagged_PartsOp<"normalize", [AttrSizedOperandSegments, Jagged_KeepsLayout]> {
  let summary = "A layer norm or an RMS norm along the last axis";
  let description = [{
    It is `x / sqrt(mean(x x) + epsilon) * weight + bias`. With `centered`, which makes it a layer
    norm, `x` has first lost its mean.

    - (C1) All elements are floats of 16 to 64 bits.
    - (C2) The last axis is dense, and the weight and the bias broadcast to its size.

    ```mlir
    %y = jagged.normalize centered %x epsilon %epsilon weight %weight
        : (!jagged.tensor<?x[?]x8xf32>, f32, tensor<8xf32>) -> !jagged.tensor<?x[?]x8xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, AnyFloat:$epsilon,
                       Optional<1DTensorOf<[AnyFloat]>>:$weight,
                       Optional<1DTensorOf<[AnyFloat]>>:$bias, UnitAttr:$centered);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    (`centered` $centered^)? $input `epsilon` $epsilon (`weight` $weight^)? (`bias` $bias^)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_HashBytesOp : Jagged_PartsOp<"hash_bytes"> {
  let summary = "An id for each string, which is a row of bytes of the last jagged axis";
  let description = [{
    With `mix(z)` for the output of SplitMix64 from the state `z`, it is the low 63 bits of
    `mix(sum(mix(256 position + byte)))`. It is the same on every machine and in every release, and
    is no defence against chosen strings.

    - (C1) The elements are integers of 8 bits, and there is no inner axis.

    ```mlir
    %ids = jagged.hash_bytes %words : (!jagged.tensor<?x[?]x[?]xui8>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_DenseOrJagged:$result);
}
