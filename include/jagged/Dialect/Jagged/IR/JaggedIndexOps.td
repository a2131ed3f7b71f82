// Indexing, and its gradient. JaggedOps.td includes this file.

def Jagged_GetItemOp : Jagged_PrimitiveOp<"getitem", [
    AttrSizedOperandSegments, Jagged_SometimesSpeculatable,
    Jagged_RowRules<["getKeptValues", "getNewOffsets", "describeCount"]>,
    Jagged_Fusable<["givesView", "findReasonToStore"]>]> {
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

// The gradient of a gather starts from zeros, and adds each upstream element at the position that it
// was read from, in row-major order and in the blocks of a long sum. So it has the same bits on
// every target.
def Jagged_GetItemGradOp : Jagged_PrimitiveOp<"getitem_grad", [
    AttrSizedOperandSegments, Jagged_RowRules<["getLayoutOperand"]>]> {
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
