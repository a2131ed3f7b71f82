// Ops that order values. JaggedOps.td includes this file.

def Jagged_SortOp : Jagged_PrimitiveOp<"sort", [
    Jagged_FaultsOnlyOnBadRows, Jagged_KeepsLayout, Jagged_EndsFusion,
    Jagged_Fusable<["takesView"]>]> {
  let summary = "Orders each row of the last jagged axis";
  let description = [{
    `[[3, 1, 3], [], [5]]` gives `[[1, 3, 3], [], [5]]`, and with `positions` where each of those
    came from, `[[1, 0, 2], [], [0]]`. A `getitem` by them orders a payload. Equal items keep their
    order, also with `descending`. The two zeros are equal, and NaN is greatest.

    - (C1) The elements are integers or floats of 16 to 64 bits, and there is no inner axis.

    ```mlir
    %order = jagged.sort descending positions %x : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, UnitAttr:$descending, UnitAttr:$positions);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    (`descending` $descending^)? (`positions` $positions^)? $input attr-dict
    `:` functional-type(operands, results)
  }];
  let hasCanonicalizeMethod = 1;
}

def Jagged_MarkFirstsOp : Jagged_PrimitiveOp<"mark_firsts", [
    Jagged_FaultsOnlyOnBadRows, Jagged_KeepsLayout, Jagged_EndsFusion]> {
  let summary = "Whether no earlier item of its row is equal to each item";
  let description = [{
    `[[3, 1, 3], [3]]` gives `[[true, true, false], [true]]`. All NaNs are equal.

    - (C1) `sort` takes the input.

    ```mlir
    %firsts = jagged.mark_firsts %x : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi1>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_TensorType:$result);
}

def Jagged_BucketizeOp : Jagged_PrimitiveOp<"bucketize", [
    Jagged_KeepsLayout, Jagged_RowRules<["mapsItems"]>, Jagged_Fusable<["getFusionCost"]>]> {
  let summary = "Counts the `boundaries` that are less than each element";
  let description = [{
    `[[5, 10], [99]]` by `[10, 20]` gives `[[0, 0], [2]]`. NaN is greatest. Unless the boundaries
    ascend, a result is any number from 0 to their count.

    - (C1) Both have one element type, which `sort` takes.

    ```mlir
    %buckets = jagged.bucketize %x by %boundaries
        : (!jagged.tensor<?x[?]xf32>, tensor<8xf32>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, 1DTensorOf<[Jagged_Element]>:$boundaries);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = "$input `by` $boundaries attr-dict `:` functional-type(operands, results)";
}

def Jagged_TopKOp : Jagged_PartsOp<"top_k"> {
  let summary = "The first `k` items of each row in descending order, and their positions";
  let description = [{
    `[[3, 1, 4], [5]]` with 2 gives `[[4, 3], [5]]` and `[[2, 0], [0]]`. A `k` below 0 counts as 0.

    - (C1) `sort` takes the input.

    ```mlir
    %best, %places = jagged.top_k %x, %k
        : (!jagged.tensor<?x[?]xf32>, index) -> (!jagged.tensor<?x[?]xf32>, !jagged.tensor<?x[?]xi64>)
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, Index:$k);
  let results = (outs Jagged_TensorType:$values, Jagged_TensorType:$positions);
}

def Jagged_UniqueOp : Jagged_PartsOp<"unique"> {
  let summary = "The first of the equal items of each row";
  let description = [{
    `[[3, 1, 3], []]` gives `[[1, 3], []]`, and with `in_order` `[[3, 1], []]`. All NaNs are equal.

    - (C1) `sort` takes the input.

    ```mlir
    %y = jagged.unique in_order %x : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, UnitAttr:$in_order);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat =
      "(`in_order` $in_order^)? $input attr-dict `:` functional-type(operands, results)";
}

def Jagged_UniqueIdsOp : Jagged_PartsOp<"unique_ids"> {
  let summary = "The distinct ids of all rows in ascending order, and the place of each id there";
  let description = [{
    `[[7, 3], [7]]` gives `[3, 7]` and `[[1, 0], [1]]`.

    - (C1) The ids are integers of at most 64 bits.

    ```mlir
    %distinct, %inverse = jagged.unique_ids %ids
        : (!jagged.tensor<?x[?]xi64>) -> (tensor<?xi64>, !jagged.tensor<?x[?]xi64>)
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$ids);
  let results = (outs Jagged_Dense:$distinct, Jagged_DenseOrJagged:$inverse);
}

def Jagged_GroupByOp : Jagged_PartsOp<"group_by"> {
  let summary = "Puts each value into the row that its id names, and keeps their order there";
  let description = [{
    `[5, 6, 7]` by `[2, 0, 2]` gives `[[6], [], [5, 7]]` for 3 rows.

    - (C1) `values` has at least one axis, and fewer than the most.
    - (C2) There is an id for each value, and it lies in `[0, rows)`.

    ```mlir
    %y = jagged.group_by %values by %ids rows %rows
        : (tensor<?x8xf32>, tensor<?xi64>, index) -> !jagged.tensor<?x[?]x8xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$values, Jagged_IntegerList:$row_ids, Index:$rows);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat =
      "$values `by` $row_ids `rows` $rows attr-dict `:` functional-type(operands, results)";
}
