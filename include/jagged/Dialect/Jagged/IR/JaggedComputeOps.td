// Ops that compute with the values. JaggedOps.td includes this file.

def Jagged_MapOp : Jagged_PrimitiveOp<"map", [
    IsolatedFromAbove, SingleBlock, Jagged_SometimesSpeculatable,
    Jagged_RowRules<["getLayoutOperand", "readsElements", "mapsItems"]>,
    Jagged_Fusable<["takesView", "broadcasts", "getFusionCost"]>], "refinesButForSign"> {
  let summary = "Computes each element from those of its operands";
  let description = [{
    The region is given one element of each operand, integers as signless ones, and uses upstream's
    ops on scalars. The result type may give its integer a sign. A jagged result has the very layout
    of the first operand with the most jagged axes.

    Operands are aligned at axis 0, and one with fewer axes is the same along those that it lacks. One
    of lower rank skips the jagged axes that it lacks, so `tensor<?xf32>` has an entry for each row.
    A dense axis of size 1 broadcasts.

    - (C1) At least one operand is a tensor.
    - (C2) The region takes the operands' elements, has no memory effect, and yields an element.
    - (C3) Jagged operands have equal lengths, and dense axes broadcast.

    ```mlir
    %y = jagged.map %x, %scales
        : (!jagged.tensor<?x[?]xf32>, tensor<?xf32>) -> !jagged.tensor<?x[?]xf32> {
    ^bb0(%item: f32, %scale: f32):
      %scaled = arith.mulf %item, %scale : f32
      jagged.yield %scaled : f32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[Jagged_DenseOrJagged, Jagged_Element]>>:$inputs);
  let results = (outs Jagged_DenseOrJagged:$result);
  let regions = (region SizedRegion<1>:$body);
  let builders = [
    // `emitElement` is given an element of each input.
    OpBuilder<(ins "ValueRange":$inputs, "function_ref<Value(Emitter &, ValueRange)>":$emitElement)>
  ];
  let assemblyFormat = "$inputs attr-dict `:` functional-type(operands, results) $body";
  let extraClassDeclaration = [{
    /// The operand that gives the result its layout, or null if all are dense.
    Value getLayoutSource();
    /// The axis of a result of `rank` axes, `depth` of them jagged, that each of `input` lies on.
    static SmallVector<unsigned> alignAxes(const Axes &input, unsigned rank, unsigned depth);
  }];
}

def Jagged_MultiMapOp : Jagged_CompositeOp<"multi_map", [IsolatedFromAbove, SingleBlock]> {
  let summary = "A `map` with a result for each element that its region yields";
  let description = [{
    - (C1) At least one operand is a tensor.
    - (C2) The region takes the operands' elements, has no memory effect, and yields elements.
    - (C3) Jagged operands have equal lengths, and dense axes broadcast.

    ```mlir
    %low, %high = jagged.multi_map %x, %y
        : (tensor<?xi32>, tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
    ^bb0(%left: i32, %right: i32):
      %least = arith.minsi %left, %right : i32
      %most = arith.maxsi %left, %right : i32
      jagged.yield %least, %most : i32, i32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[Jagged_DenseOrJagged, Jagged_Element]>>:$inputs);
  let results = (outs Variadic<Jagged_DenseOrJagged>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$inputs attr-dict `:` functional-type(operands, results) $body";
}

def Jagged_YieldOp : Op<Jagged_Dialect, "yield", [
    Pure, Terminator,
    ParentOneOf<["MapOp", "MultiMapOp", "CombineOp", "ScanOp", "RowMapOp", "ContractMapOp",
                 "AttendOp", "ScatterOp"]>]> {
  let summary = "Gives the elements that a region computes";
  let arguments = (ins Variadic<Jagged_Element>:$elements);
  let assemblyFormat = "$elements attr-dict `:` type($elements)";
}

def Jagged_ReduceOp : Jagged_PrimitiveOp<"reduce", [
    Jagged_SometimesSpeculatable, Jagged_EndsFusion, Jagged_Fusable<["takesView"]>,
    Jagged_RowRules<["getLayoutOperand"]>]> {
  let summary = "Combines the items of each row of the last jagged axis";
  let description = [{
    `[[1, 2], [], [5]]` has the sums `[3, 0, 5]`. With `weights`, each item is first multiplied by
    its own. A mean is the sum over the number of items. An empty row gives 0 for every kind, and a
    NaN is the maximum and the minimum of its row. Integers wrap, and narrow floats are combined in
    `f32`.

    - (C1) The elements are numbers: for a mean not integers, and for `max` and `min` not complex.
    - (C2) `weights` has the element type and the lengths of the input, and no inner axes.
    - (C3) `axis` names the axis that goes: any of a dense input, which needs one, or an inner axis
      of a jagged input, which then takes no weights.

    ```mlir
    %pooled = jagged.reduce sum %x : (!jagged.tensor<?x[?]x64xf32>) -> tensor<?x64xf32>
    ```
  }];
  let arguments = (ins Jagged_Reduction:$kind, Jagged_DenseOrJagged:$input,
                       Optional<Jagged_TensorType>:$weights, OptionalAttr<I64Attr>:$axis);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = [{
    $kind $input (`weights` $weights^)? (`axis` $axis^)? attr-dict
    `:` functional-type(operands, results)
  }];
}
