// Ops that build, take apart and describe jagged tensors. JaggedOps.td includes this file.

def Jagged_FromOffsetsOp : Jagged_PrimitiveOp<"from_offsets", [
    Jagged_FaultsOnlyOnBadRows, Jagged_RowRules<["describeCount"]>]> {
  let summary = "Makes a layout from the offsets of each jagged axis, outermost first";
  let description = [{
    Row `r` holds the items from `offsets[r]` up to `offsets[r + 1]` of the next level.
    The offset type is `i32` if every operand's is, and `i64` otherwise. Offsets of that type are
    neither copied nor read here: each op checks the rows that it reads.

    - (C1) There is at least one operand.
    - (C2) Each operand has at least one entry.

    ```mlir
    %layout = jagged.from_offsets %offsets : (tensor<4xi64>) -> !jagged.layout<3x[?]>
    ```
  }];
  let arguments = (ins Variadic<Jagged_IntegerList>:$offsets);
  let results = (outs Jagged_LayoutType:$result);
}

def Jagged_FromLengthsOp : Jagged_PrimitiveOp<"from_lengths", [Jagged_RowRules<["describeCount"]>]> {
  let summary = "Makes a layout from the row lengths of each jagged axis, outermost first";
  let description = [{
    Lengths `[2, 0, 1]` give offsets `[0, 2, 2, 3]`. The offset type is as in `from_offsets`.

    - (C1) There is at least one operand.
    - (C2) No length is negative, and the sum fits the offset type.

    ```mlir
    %layout = jagged.from_lengths %lengths : (tensor<3xi32>) -> !jagged.layout<3x[?], i32>
    ```
  }];
  let arguments = (ins Variadic<Jagged_IntegerList>:$lengths);
  let results = (outs Jagged_LayoutType:$result);
}

def Jagged_FromRowIdsOp : Jagged_PrimitiveOp<"from_row_ids", [
    AttrSizedOperandSegments, Jagged_RowRules<["describeCount"]>]> {
  let summary = "Makes a layout from the row of each item, outermost axis first";
  let description = [{
    Ids `[0, 0, 2]` with 4 rows give offsets `[0, 2, 2, 3, 3]`. The offset type is as in
    `from_offsets`.

    - (C1) There is at least one list of ids, and a row count for each.
    - (C2) Ids ascend, and lie in `[0, rows)`.
    - (C3) A row count is not negative, and past the first it is the number of ids before it.

    ```mlir
    %layout = jagged.from_row_ids %ids rows %n : (tensor<?xi64>, index) -> !jagged.layout<?x[?]>
    ```
  }];
  let arguments = (ins Variadic<Jagged_IntegerList>:$ids, Variadic<Index>:$rows);
  let results = (outs Jagged_LayoutType:$result);
  let assemblyFormat = "$ids `rows` $rows attr-dict `:` functional-type(operands, results)";
}

def Jagged_PackOp : Jagged_PrimitiveOp<"pack", [
    Jagged_SometimesSpeculatable, Jagged_RowRules<["getLayoutOperand", "getKeptValues"]>]> {
  let summary = "Joins values and a layout";
  let description = [{
    - (C1) `values` has at least one axis, which counts the items.
    - (C2) If the last jagged axis is fixed or uniform, its rows cover the items exactly.

    ```mlir
    %x = jagged.pack %values by %layout
        : (tensor<?x8xf32>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]x8xf32>
    ```
  }];
  let arguments = (ins Jagged_Dense:$values, Jagged_LayoutType:$layout);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = "$values `by` $layout attr-dict `:` functional-type(operands, results)";
  let hasFolder = 1;
}

def Jagged_ValuesOp : Jagged_PrimitiveOp<"values", [
    AlwaysSpeculatable, Jagged_RowRules<["getKeptValues"]>]> {
  let summary = "The values of a jagged tensor, with any that lie outside its window";
  let description = [{
    ```mlir
    %values = jagged.values %x : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_Dense:$result);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Jagged_LayoutOp : Jagged_PrimitiveOp<"layout", [AlwaysSpeculatable, Jagged_KeepsLayout]> {
  let summary = "The layout of a jagged tensor";
  let description = [{
    ```mlir
    %layout = jagged.layout %x : (!jagged.tensor<?x[?]x8xf32>) -> !jagged.layout<?x[?]>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_LayoutType:$result);
  let hasFolder = 1;
}

def Jagged_OffsetsOp : Jagged_PrimitiveOp<"offsets", [AlwaysSpeculatable]> {
  let summary = "The offsets of one jagged axis, as they are stored";
  let description = [{
    - (C1) `axis`, 1 by default, is a jagged axis.

    ```mlir
    %offsets = jagged.offsets %x axis 2 : (!jagged.tensor<?x[?]x[?]xf32>) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins Jagged_Rows:$input, DefaultValuedAttr<I64Attr, "1">:$axis);
  let results = (outs Jagged_IntegerList:$result);
  let assemblyFormat = "$input (`axis` $axis^)? attr-dict `:` functional-type(operands, results)";
  let hasFolder = 1;
}

def Jagged_LengthsOp : Jagged_PrimitiveOp<"lengths", [
    Jagged_FaultsOnlyOnBadRows, Jagged_ReadsOnlyRows, Jagged_EndsFusion, Jagged_Fusable<>]> {
  let summary = "The length of each row of the first jagged axis, in the offset type";
  let description = [{
    ```mlir
    %lengths = jagged.lengths %x : (!jagged.tensor<3x[?]xf32>) -> tensor<3xi64>
    ```
  }];
  let arguments = (ins Jagged_Rows:$input);
  let results = (outs Jagged_IntegerList:$result);
  let hasFolder = 1;
}

def Jagged_RowCountOp : Jagged_Op<"row_count", [
    Jagged_FaultsOnlyOnBadRows, Jagged_ReadsOnlyRows, Jagged_EndsFusion, Jagged_Fusable<>]> {
  let summary = "The size of axis 0";
  let description = [{
    ```mlir
    %rows = jagged.row_count %x : (!jagged.tensor<?x[?]xf32>) -> index
    ```
  }];
  let arguments = (ins Jagged_Rows:$input);
  let results = (outs Index:$result);
  let hasFolder = 1;
}

def Jagged_MaxLengthOp : Jagged_Op<"max_length", [
    Jagged_FaultsOnlyOnBadRows, Jagged_ReadsOnlyRows, Jagged_EndsFusion, Jagged_Fusable<>]> {
  let summary = "The length of the longest row of one jagged axis";
  let description = [{
    It is 0 if the axis has no rows, whatever the type says. On a fixed or uniform axis it follows
    from the sizes, with no loop.

    - (C1) `axis`, 1 by default, is a jagged axis.

    ```mlir
    %longest = jagged.max_length %x : (!jagged.tensor<?x[?]xf32>) -> index
    ```
  }];
  let arguments = (ins Jagged_Rows:$input, DefaultValuedAttr<I64Attr, "1">:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$input (`axis` $axis^)? attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Jagged_AssumeOp : Jagged_Op<"assume", [
    Jagged_Sizes, Jagged_RowRules<["getKeptValues", "describeCount"]>]> {
  let summary = "Checks a jagged tensor, and adds facts to its type";
  let description = [{
    Every row is checked, even if the two types are the same. If an axis becomes fixed or uniform,
    a window is trimmed as by `compact`. With checks off, the facts are taken on trust.

    Two forms come of the compiler's own proofs. With `proved`, nothing is checked or trimmed. With
    `lengths`, the offsets of each axis are the multiples of one of those, so only sizes are checked.

    - (C1) The result type differs from the input's only by saying more about the rows.
    - (C2) The offsets are valid, and the rows are as the result type says.
    - (C3) With `lengths`, there is one for each jagged axis, and all those are uniform.

    ```mlir
    %y = jagged.assume %x : !jagged.tensor<?x[?]xf32> to !jagged.tensor<?x[1]xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, Variadic<Index>:$lengths, UnitAttr:$proved);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    (`proved` $proved^)? $input (`lengths` `[` $lengths^ `]`)? attr-dict
    `:` qualified(type($input)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Jagged_CastOp : Jagged_Op<"cast", [
    AlwaysSpeculatable, Jagged_KeepsLayout, Jagged_Sizes, Jagged_RowRules<["getKeptValues"]>]> {
  let summary = "Forgets facts, so that a value fits a more general type";
  let description = [{
    - (C1) The result type differs from the input's only by saying less.

    ```mlir
    %y = jagged.cast %x : !jagged.tensor<8x[1]xf32> to !jagged.tensor<?x[?]xf32>
    ```
  }];
  let arguments = (ins Jagged_Rows:$input);
  let results = (outs Jagged_Rows:$result);
  let assemblyFormat =
      "$input attr-dict `:` qualified(type($input)) `to` qualified(type($result))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Jagged_CompactOp : Jagged_PrimitiveOp<"compact", [
    Jagged_FaultsOnlyOnBadRows, Jagged_RowRules<["getKeptValues"]>]> {
  let summary = "Trims a jagged tensor to its window";
  let description = [{
    The offsets of the result start at 0, and its values are a slice that holds only those in use.

    ```mlir
    %y = jagged.compact %x : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_TensorType:$result);
  let hasFolder = 1;
}
