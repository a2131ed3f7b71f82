// Ops between rows and rectangles. JaggedOps.td includes this file.

def Jagged_ToDenseOp : Jagged_PrimitiveOp<"to_dense", [
    AttrSizedOperandSegments, Jagged_SometimesSpeculatable,
    Jagged_Fusable<["getSiblingWidth"]>], "hasSameRankAndElements"> {
  let summary = "Lays rows out in a rectangle, filling short rows and cutting long ones";
  let description = [{
    `result[i, j, ...]` is the element at that path if there is one, and the fill otherwise.
    `[[7, 8, 9], [], [5]]` at width 2 gives `[[7, 8], [0, 0], [5, 0]]`.

    Each axis takes its size from the result type, or from `sizes`, or else is natural: the row
    count, the longest row before anything is cut, or the inner size. On every jagged axis,
    `pad_side left` puts the fill first, and `keep last` cuts the start of a long row. Other axes
    are cut and filled at their end. The default fill is zero, or a quantized type's zero point.

    - (C1) The result has the rank and the element type of the input.
    - (C2) `sizes` names dynamic axes of the result, in ascending order. No size is negative.
    - (C3) The fill has the element type of the input.
    - (C4) A tensor fill broadcasts to the inner shape, aligned at the last axis.
    - (C5) With such a fill, no inner axis is resized.
    - (C6) Every row that is read lies within the next level.

    ```mlir
    %d = jagged.to_dense %x fill %fill sizes [1 = %width] pad_side left keep last
        : (!jagged.tensor<?x[?]x64xf32>, f32, index) -> tensor<?x?x64xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input,
                       Optional<AnyTypeOf<[Jagged_Element, Jagged_Dense]>>:$fill,
                       Variadic<Index>:$sizes,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$size_axes,
                       DefaultValuedAttr<Jagged_PadSide, "PadSide::Right">:$pad_side,
                       DefaultValuedAttr<Jagged_Keep, "Keep::First">:$keep);
  let results = (outs Jagged_Dense:$result);
  let assemblyFormat = [{
    $input (`fill` $fill^)? `` custom<AxisSizes>($size_axes, $sizes)
    oilist(`pad_side` $pad_side | `keep` $keep) attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// The size that is asked of each axis, or null where it is the natural one.
    SmallVector<OpFoldResult> getRequestedShape();
    /// Whether nothing is cut from `axis`, whatever the data.
    bool keepsAllOf(unsigned axis);
  }];
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}

def Jagged_FromDenseOp : Jagged_PrimitiveOp<"from_dense", [
    Jagged_EndsFusion, Jagged_Fusable<>, Jagged_RowRules<["getLayoutOperand", "describeCount"]>]> {
  let summary = "Packs the rows of a rectangle, undoing `to_dense`";
  let description = [{
    `[[7, 8], [0, 0], [5, 0]]` by lengths `[3, 0, 1]` gives `[[7, 8, 0], [], [5]]`. `pad_side` and
    `keep` say how the rectangle was made, and items that did not fit in it come back as zeros.
    The result has the very layout that was given. Its values end where the window does, and any
    before the window are zeros. With a `capacity` there are that many values instead.

    - (C1) `dense` has an axis for the rows and one for each jagged axis, and then the inner axes.
    - (C2) `dense` has as many rows as `layout`.
    - (C3) The window ends within the capacity.

    ```mlir
    %x = jagged.from_dense %d by %layout pad_side left
        : (tensor<?x50xf32>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]xf32>
    ```
  }];
  let arguments = (ins Jagged_Dense:$dense, Jagged_LayoutType:$layout, Optional<Index>:$capacity,
                       DefaultValuedAttr<Jagged_PadSide, "PadSide::Right">:$pad_side,
                       DefaultValuedAttr<Jagged_Keep, "Keep::First">:$keep);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    $dense `by` $layout (`capacity` $capacity^)?
    oilist(`pad_side` $pad_side | `keep` $keep) attr-dict `:` functional-type(operands, results)
  }];
  let hasCanonicalizeMethod = 1;
}

def Jagged_MaskOp : Jagged_PrimitiveOp<"mask", [
    Jagged_SometimesSpeculatable, Jagged_ReadsOnlyRows, Jagged_Fusable<["getSiblingWidth"]>]> {
  let summary = "Marks the cells of the first jagged axis that `to_dense` gives an item";
  let description = [{
    Lengths `[2, 0, 1]` at width 2 give `[[1, 1], [0, 0], [1, 0]]`.

    - (C1) The width is not negative.

    ```mlir
    %mask = jagged.mask %x width %n pad_side left
        : (!jagged.tensor<?x[?]xf32>, index) -> tensor<?x?xi1>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, Index:$width,
                       DefaultValuedAttr<Jagged_PadSide, "PadSide::Right">:$pad_side);
  let results = (outs Jagged_Dense:$result);
  let assemblyFormat = [{
    $input `width` $width (`pad_side` $pad_side^)? attr-dict `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Jagged_UnpadOp : Jagged_PrimitiveOp<"unpad", [
    Jagged_EndsFusion, Jagged_Fusable<>, Jagged_RowRules<["getNewOffsets", "describeCount"]>]> {
  let summary = "Packs the cells of a rectangle that an attention mask marks";
  let description = [{
    `[[1, 2, 3], [4, 5, 6]]` by `[[1, 0, 1], [0, 1, 0]]` gives `[[1, 3], [5]]`. `narrow` asks
    for `i32` offsets, and `capacity` is as in `getitem`.

    - (C1) The mask has 2 axes, with the sizes of the first two of `dense`.
    - (C2) Its entries are 0 or 1.

    ```mlir
    %x = jagged.unpad %dense by %mask narrow
        : (tensor<?x9x8xf32>, tensor<?x9xi1>) -> !jagged.tensor<?x[0 to 9]x8xf32, i32>
    ```
  }];
  let arguments = (ins Jagged_Dense:$dense, Jagged_AttentionMask:$mask, Optional<Index>:$capacity,
                       UnitAttr:$narrow);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = [{
    $dense `by` $mask (`capacity` $capacity^)? (`narrow` $narrow^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Jagged_RepadOp : Jagged_PrimitiveOp<"repad", [Jagged_Fusable<["getFusionCost"]>]> {
  let summary = "Puts the items of each row into the cells that an attention mask marks";
  let description = [{
    `[[1, 3], [5]]` by `[[1, 0, 1], [0, 1, 0]]` gives `[[1, 0, 3], [0, 5, 0]]`. It undoes `unpad`,
    and each is the gradient of the other. The fill is as in `to_dense`.

    - (C1) The input has one jagged axis.
    - (C2) The mask has as many rows as the input, and marks as many cells as each has items.
    - (C3) The fill has the element type of the input, and broadcasts to its inner shape.
    - (C4) The entries of the mask are 0 or 1.

    ```mlir
    %dense = jagged.repad %x by %mask
        : (!jagged.tensor<?x[?]x8xf32>, tensor<?x9xi1>) -> tensor<?x9x8xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input, Jagged_AttentionMask:$mask,
                       Optional<AnyTypeOf<[Jagged_Element, Jagged_Dense]>>:$fill);
  let results = (outs Jagged_Dense:$result);
  let assemblyFormat =
      "$input `by` $mask (`fill` $fill^)? attr-dict `:` functional-type(operands, results)";
}
