// Ops that choose and rearrange items. JaggedOps.td includes this file.

def Jagged_GetItemOp : Jagged_CheckedOp<"getitem", [AttrSizedOperandSegments]> {
  let summary = "Indexes a dense tensor as NumPy does, or a jagged one as Awkward Array does";
  let description = [{
    | Item | Meaning |
    | --- | --- |
    | `3`, `%i` | one position; a negative one counts from the end, on a jagged axis of its own row |
    | `1:`, `%a:%b:-2` | a Python slice; a bound may be a tensor with an entry for each row |
    | `...`, `new` | the axes that are not named; a new axis of size 1 |
    | a tensor of integers | positions; all such arrays broadcast and are read in step |
    | a tensor of `i1` | the positions of its true entries, on as many axes as it has |
    | a jagged tensor | positions or a mask for each row of its last jagged axis |

    `[[1, 2, 3], [], [4, 5]]` by `[::2, -1]` gives `[3, 5]`. The axes of the arrays take their place,
    or come first if anything but positions stands between them. The result is jagged if a jagged
    axis remains behind its first one, and keeps the facts that still hold.

    With a `capacity`, no size depends on the data. Each jagged axis of the result has room for that
    many items. A mask that is the only array gives a dense result that many entries, and a jagged
    one as many rows as the mask has entries; what is left over is zeros or empty rows.

    - (C1) There is at most one ellipsis, and no more axes are named than the input has.
    - (C2) No step is 0. Bounds for each row are on axis 1 of the result, and as many as its rows.
    - (C3) On a jagged tensor, arrays and positions are neighbours. A jagged index comes first.
    - (C4) Every position lies in `[-n, n)`, where `n` is the length of its row.
    - (C5) A mask has the shape of its axes, the arrays broadcast, and a jagged index has the
      input's lengths on the axes before its last.
    - (C6) The result fits the capacity.

    ```mlir
    %y = jagged.getitem %x[%rows, -50:]
        : (!jagged.tensor<?x[?]xf32>, tensor<4xi64>) -> !jagged.tensor<4x[0 to 50]xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, Variadic<Jagged_IndexOperand>:$indices,
                       Optional<Index>:$capacity, ArrayAttr:$items);
  let results = (outs Jagged_DenseOrJagged:$result);
  let builders = [
    // Selects rows by an array.
    OpBuilder<(ins "Value":$input, "Value":$rows, CArg<"Value", "{}">:$capacity), [{
      build($_builder, $_state, input, ValueRange(rows), capacity,
            $_builder.getArrayAttr($_builder.getUnitAttr()));
    }]>
  ];
  let assemblyFormat = [{
    $input `` custom<IndexItems>($items, $indices) (`capacity` $capacity^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    Indexing getIndexing() {
      return *Indexing::read({}, Axes::of(getInput().getType()), getItems(), getIndices());
    }
  }];
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Jagged_ConcatOp : Jagged_CheckedOp<"concat", [AttrSizedOperandSegments]> {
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

def Jagged_RegroupOp : Jagged_CheckedOp<"regroup"> {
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

def Jagged_FlattenOp : Jagged_CheckedOp<"flatten"> {
  let summary = "Joins the rows, which removes the first jagged axis without a copy";
  let description = [{
    `[[[1], [2, 3]], [[]]]` gives `[[1], [2, 3], []]`, and that gives the dense `[1, 2, 3]`.

    ```mlir
    %y = jagged.flatten %x : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type(operands, results)";
}

def Jagged_UnpadOp : Jagged_CheckedOp<"unpad"> {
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

def Jagged_RepadOp : Jagged_CheckedOp<"repad"> {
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
