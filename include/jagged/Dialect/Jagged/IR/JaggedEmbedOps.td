// The lookup of embeddings, and its gradients. JaggedOps.td includes this file.

def Jagged_EmbedOp : Jagged_PrimitiveOp<"embed", [
    AttrSizedOperandSegments, Jagged_KeepsLayout, Jagged_RowRules<["mapsItems"]>,
    Jagged_Fusable<["getFusionCost"]>]> {
  let summary = "Replaces each id by its row of a table of weights";
  let description = [{
    The axes of a row follow those of the ids. A jagged result has the very layout of the ids.
    `keys` and `rows` choose among several weights, as they choose among the tables of `remap`.

    - (C1) `weights` has at least one axis, and the ids are integers of 2 to 64 bits.
    - (C2) Every id lies in `[0, n)`, where `n` is the number of rows of `weights`.
    - (C3) Several weights have one type, and need keys. Keys name weights, have a row count each,
      and need rows of single ids.

    ```mlir
    %y = jagged.embed %ids in %weights
        : (!jagged.tensor<?x[?]xi64>, tensor<?x64xf32>) -> !jagged.tensor<?x[?]x64xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$ids, Jagged_Dense:$weights,
                       Variadic<Jagged_Dense>:$more_weights, Variadic<Index>:$key_rows,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$keys);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $ids `in` $weights (`,` $more_weights^)? (`keys` $keys^)? (`rows` ` ` `[` $key_rows^ `]`)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_EmbedGradOp : Jagged_PrimitiveOp<"embed_grad", [
    Jagged_EndsFusion, Jagged_Fusable<["takesView"]>]> {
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

def Jagged_SparseEmbedGradOp : Jagged_PrimitiveOp<"sparse_embed_grad", [
    Jagged_EndsFusion, Jagged_Fusable<["takesView"]>]> {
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
