// Ops that join, group and number rows. JaggedOps.td includes this file.

def Jagged_ConcatOp : Jagged_PrimitiveOp<"concat", [
    AttrSizedOperandSegments, Jagged_RowRules<["getNewOffsets", "describeCount"]>,
    Jagged_Fusable<["givesView", "takesView", "getFusionCost"]>]> {
  let summary = "Joins tensors along the rows, or within each row";
  let description = [{
    `[[1, 2], []]` and `[[3], [4]]` give `[[1, 2], [], [3], [4]]` on axis 0, and `[[1, 2, 3], [4]]`
    on axis 1. A dense operand counts as uniform rows. The offsets are `i32` if those of all jagged
    operands are. `capacity` is as in `getitem`.

    - (C1) There is at least one operand, and all have one rank and element type.
    - (C2) `axis` is one of their axes.
    - (C3) The operands agree in every length before `axis`, and in the size of each other axis that
      is dense in all of them.

    ```mlir
    %y = jagged.concat %a, %b axis 1
        : (!jagged.tensor<?x[?]xf32>, tensor<?x1xf32>) -> !jagged.tensor<?x[1 to ?]xf32>
    ```
  }];
  let arguments = (ins Variadic<Jagged_DenseOrJagged>:$inputs, Optional<Index>:$capacity,
                       I64Attr:$axis);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $inputs `axis` $axis (`capacity` $capacity^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_RegroupOp : Jagged_PrimitiveOp<"regroup", [
    Jagged_RowRules<["getKeptValues", "describeCount"]>]> {
  let summary = "Groups the rows, which adds a jagged axis without a copy";
  let description = [{
    `[[1], [2, 3], []]` by lengths `[2, 1]` gives `[[[1], [2, 3]], [[]]]`.

    - (C1) The input has at least one axis.
    - (C2) No length is negative, and they add up to the number of rows.

    ```mlir
    %y = jagged.regroup %x by %lengths
        : (!jagged.tensor<?x[?]xf32>, tensor<2xi64>) -> !jagged.tensor<2x[?]x[?]xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, Jagged_IntegerList:$lengths);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = "$input `by` $lengths attr-dict `:` functional-type(operands, results)";
}

def Jagged_FlattenOp : Jagged_PrimitiveOp<"flatten", [
    Jagged_FaultsOnlyOnBadRows, Jagged_RowRules<["getKeptValues"]>]> {
  let summary = "Joins the rows, which removes the first jagged axis without a copy";
  let description = [{
    `[[[1], [2, 3]], [[]]]` gives `[[1], [2, 3], []]`, and that gives the dense `[1, 2, 3]`.

    ```mlir
    %y = jagged.flatten %x : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_DenseOrJagged:$result);
}

def Jagged_SelectKeysOp : Jagged_PrimitiveOp<"select_keys", [
    AttrSizedOperandSegments, Jagged_Fusable<>]> {
  let summary = "Gathers groups of rows, or samples from each group";
  let description = [{
    The rows of the input form consecutive groups of the sizes `rows`. The result has the groups
    that `order` names, one after another. With `samples`, it has only those rows of each: one list
    serves all groups, and a matrix has a list for each entry of `order`. In a list, a negative
    sample counts from the end of its group. With `interleaved`, the groups take turns row by row.

    `[1, 2, 3, 4]` with rows `[2, 2]` and order `[1, 0]` gives `[3, 4, 1, 2]`. With the samples
    `[1, 1]` it gives `[4, 4, 2, 2]`, and interleaved as well `[4, 2, 4, 2]`.

    - (C1) The input has at least one axis, and `rows` add up to its size.
    - (C2) `order` names at least one group.
    - (C3) `samples` is a list, or a matrix with a row for each entry of `order`.
    - (C4) Every sample lies within its group. Without samples, interleaved groups are equal.

    ```mlir
    %y = jagged.select_keys %x rows [%n, %m] order [1, 0, 1]
        : (!jagged.tensor<?x[?]xi64>, index, index) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, Variadic<Index>:$key_rows,
                       Optional<Jagged_Integers>:$samples, DenseI64ArrayAttr:$order,
                       UnitAttr:$interleaved);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $input `rows` ` ` `[` $key_rows `]` `order` $order (`samples` $samples^)?
    (`interleaved` $interleaved^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Jagged_PositionsOp : Jagged_PrimitiveOp<"positions", [
    Jagged_FaultsOnlyOnBadRows, Jagged_KeepsLayout, Jagged_ReadsOnlyRows, Jagged_Fusable<>]> {
  let summary = "The position of each item in its row of the last jagged axis";
  let description = [{
    `[[7, 8], [], [5]]` gives `[[0, 1], [], [0]]`, with the very layout of the input.

    ```mlir
    %p = jagged.positions %x : (!jagged.tensor<?x[?]x8xf32>) -> !jagged.tensor<?x[?]xi64>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_TensorType:$result);
  let hasFolder = 1;
}

def Jagged_IotaOp : Jagged_PrimitiveOp<"iota", [Jagged_Fusable<>]> {
  let summary = "The numbers from 0 to below `count`";
  let description = [{
    - (C1) The count is not negative.

    ```mlir
    %numbers = jagged.iota %count : (index) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Index:$count);
  let results = (outs 1DTensorOf<[I64]>:$result);
}

def Jagged_ReshapeOp : Jagged_PartsOp<"reshape", [Jagged_KeepsLayout]> {
  let summary = "Gives the items another shape";
  let description = [{
    - (C1) `inner_shape` has as many elements as an item. One of its sizes may be -1, for what is left.

    ```mlir
    %heads = jagged.reshape %x [4, -1] : (!jagged.tensor<?x[?]x64xf32>) -> !jagged.tensor<?x[?]x4x16xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, DenseI64ArrayAttr:$inner_shape);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = "$input $inner_shape attr-dict `:` functional-type(operands, results)";
}

def Jagged_RepeatOp : Jagged_PartsOp<"repeat"> {
  let summary = "Gives each item of a row the entry that `dense` has for that row";
  let description = [{
    `[7, 8, 9]` like `[[1, 2], [], [3]]` gives `[[7, 7], [], [9]]`.

    - (C1) `dense` has at least one axis, and the result no more than the most.
    - (C2) It has an entry for each row, or one for all.

    ```mlir
    %y = jagged.repeat %users like %x
        : (tensor<?x8xf32>, !jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]x8xf32>
    ```
  }];
  let arguments = (ins Jagged_Dense:$dense, Jagged_TensorType:$like);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = "$dense `like` $like attr-dict `:` functional-type(operands, results)";
}
