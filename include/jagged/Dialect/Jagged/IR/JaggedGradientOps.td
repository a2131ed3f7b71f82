// The gradients that are no other op. JaggedOps.td includes this file.
//
// That of a gather starts from zeros, and adds each upstream element at the position that it was
// read from, in row-major order and in the blocks of a long sum. So it has the same bits on every
// target.

def Jagged_GetItemGradOp : Jagged_CheckedOp<"getitem_grad", [AttrSizedOperandSegments]> {
  let summary = "The gradient of `getitem`";
  let description = [{
    Reading `[2, 0, 2]` from 3 elements, with upstream `[1, 2, 4]`, gives `[2, 0, 5]`. The input is
    stood for by its `shape`, or if it is jagged by a tensor `like` it, whose layout the result has
    and whose values are not read.

    - (C1) There is a shape or a jagged tensor, but not both.
    - (C2) The elements are numbers.
    - (C3) The index fits the input, and `upstream` has the shape that `getitem` gives.

    ```mlir
    %g = jagged.getitem_grad %upstream[%rows] shape [%n, 8]
        : (tensor<?x8xf32>, tensor<?xi64>, index) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$upstream, Variadic<Jagged_IndexOperand>:$indices,
                       Optional<Jagged_TensorType>:$like, Variadic<Index>:$shape,
                       OptionalAttr<DenseI64ArrayAttr>:$static_shape, ArrayAttr:$items);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $upstream `` custom<IndexItems>($items, $indices) (`like` $like^)?
    (`shape` custom<DynamicIndexList>($shape, $static_shape)^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_PadGradOp : Jagged_CheckedOp<"pad_grad", [AttrSizedOperandSegments]> {
  let summary = "The gradient of `pad`";
  let description = [{
    The amounts and the mode are those of the pad. With low 1, high 0 and mode `edge`, upstream
    `[1, 2, 4]` gives `[3, 4]`. A jagged input is stood for as in `getitem_grad`.

    - (C1) There is a low and a high amount for each axis, and `like` just if `upstream` is jagged.
    - (C2) The elements are numbers.
    - (C3) `upstream` has a shape that the pad gives.

    ```mlir
    %g = jagged.pad_grad %upstream low [1] high [0] mode edge : (tensor<3xf32>) -> tensor<2xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$upstream, Variadic<Index>:$low, Variadic<Index>:$high,
                       Optional<Jagged_TensorType>:$like,
                       DenseI64ArrayAttr:$static_low, DenseI64ArrayAttr:$static_high,
                       DefaultValuedAttr<Jagged_PadMode, "PadMode::Constant">:$mode);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $upstream `low` custom<DynamicIndexList>($low, $static_low)
    `high` custom<DynamicIndexList>($high, $static_high) (`like` $like^)? (`mode` $mode^)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_EmbedGradOp : Jagged_CheckedOp<"embed_grad"> {
  let summary = "The gradient of `embed` for its weights";
  let description = [{
    - (C1) The ids are integers in `[0, rows)`.
    - (C2) The elements are numbers.
    - (C3) `upstream` has the shape of the ids, and then the axes of a row.

    ```mlir
    %g = jagged.embed_grad %upstream at %ids rows %n
        : (!jagged.tensor<?x[?]x64xf32>, !jagged.tensor<?x[?]xi64>, index) -> tensor<?x64xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$upstream, Jagged_DenseOrJagged:$ids, Index:$rows);
  let results = (outs Jagged_Dense:$result);
  let assemblyFormat =
      "$upstream `at` $ids `rows` $rows attr-dict `:` functional-type(operands, results)";
}

def Jagged_SparseEmbedGradOp : Jagged_CheckedOp<"sparse_embed_grad"> {
  let summary = "The rows of `embed_grad` that some id names";
  let description = [{
    It gives the distinct ids in ascending order, and the gradient of the row of each. Its time and
    memory do not depend on the size of the table. The constraints are those of `embed_grad`.

    ```mlir
    %used, %g = jagged.sparse_embed_grad %upstream at %ids rows %n
        : (tensor<?x64xf32>, tensor<?xi64>, index) -> (tensor<?xi64>, tensor<?x64xf32>)
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$upstream, Jagged_DenseOrJagged:$ids, Index:$rows);
  let results = (outs 1DTensorOf<[I64]>:$used, Jagged_Dense:$sums);
  let assemblyFormat =
      "$upstream `at` $ids `rows` $rows attr-dict `:` functional-type(operands, results)";
}
