// The primitives that compute along an axis, with a region. JaggedOps.td includes this file.

class Jagged_MonoidOp<string mnemonic, list<Trait> traits> : Jagged_PrimitiveOp<mnemonic, traits # [
    IsolatedFromAbove, SingleBlock, SameVariadicOperandSize, Jagged_EndsFusion,
    Jagged_Fusable<["takesView"]>]> {
  let results = (outs Variadic<Jagged_DenseOrJagged>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasCanonicalizeMethod = 1;
}

def Jagged_CombineOp : Jagged_MonoidOp<"combine", [Jagged_RowRules<["getLayoutOperand"]>]> {
  let summary = "A `reduce` of one or several tensors by a region";
  let description = [{
    The region takes an element for each input and then another, and yields their combination. It
    must be associative and commutative, and the `identities` must change nothing, since a target
    combines in any order. An empty row gives them. `axis` is as for `reduce`. A gradient needs a
    single input.

    - (C1) The inputs have the same axes, and integers or floats of at most 64 bits.
    - (C2) There is a signless identity for each input. The region takes those types twice and
      yields them, and has only ops on scalars with no memory effect.
    - (C3) `axis` is an axis of dense inputs, or an inner axis of jagged ones.
    - (C4) The inputs have equal lengths, and their dense axes broadcast to those of the first.

    ```mlir
    %product = jagged.combine %x from %one : (!jagged.tensor<?x[?]xf32>, f32) -> tensor<?xf32> {
    ^bb0(%left: f32, %right: f32):
      %both = arith.mulf %left, %right : f32
      jagged.yield %both : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Jagged_DenseOrJagged>:$inputs, Variadic<Jagged_Element>:$identities,
                       OptionalAttr<I64Attr>:$axis);
  let assemblyFormat = [{
    $inputs `from` $identities (`axis` $axis^)? attr-dict `:` functional-type(operands, results) $body
  }];
}

def Jagged_ScanOp : Jagged_MonoidOp<"scan", [Jagged_KeepsLayout]> {
  let summary = "Combines each item with those before it in its row";
  let description = [{
    By a region that adds, `[[1, 2, 3], [], [5]]` gives `[[1, 3, 6], [], [5]]`. With `exclusive` an
    item leaves itself out, and with `reverse` a row is taken from its end. The region gets the
    earlier element first, and need not be commutative. All else is as for `combine`.

    - (C1) The inputs have the same axes, and integers or floats of at most 64 bits.
    - (C2) There is a signless identity for each input. The region takes those types twice and
      yields them, and has only ops on scalars with no memory effect.
    - (C3) `axis` is an axis of dense inputs, or an inner axis of jagged ones.
    - (C4) The inputs have equal lengths, and their dense axes broadcast to those of the first.

    ```mlir
    %highs = jagged.scan %x from %least : (!jagged.tensor<?x[?]xi32>, i32) -> !jagged.tensor<?x[?]xi32> {
    ^bb0(%earlier: i32, %later: i32):
      %high = arith.maxsi %earlier, %later : i32
      jagged.yield %high : i32
    }
    ```
  }];
  let arguments = (ins Variadic<Jagged_DenseOrJagged>:$inputs, Variadic<Jagged_Element>:$identities,
                       OptionalAttr<I64Attr>:$axis, UnitAttr:$exclusive, UnitAttr:$reverse);
  let assemblyFormat = [{
    $inputs `from` $identities (`axis` $axis^)? (`exclusive` $exclusive^)? (`reverse` $reverse^)?
    attr-dict `:` functional-type(operands, results) $body
  }];
}

def Jagged_RowMapOp : Jagged_PrimitiveOp<"row_map", [
    IsolatedFromAbove, SingleBlock, Jagged_EndsFusion,
    Jagged_RowRules<["getLayoutOperand"]>, Jagged_Fusable<["takesView", "broadcasts"]>],
    "refinesButForSign"> {
  let summary = "A `map` whose region may combine a value across its row";
  let description = [{
    Fusion makes it of the maps and reductions that can be one kernel. It has no gradient, so
    differentiate first. The region takes the elements as that of a `map` does, and then the length
    of `axis`. With `reduces` it yields one element for the whole row, and the result lacks `axis`.

    - (C1) At least one operand is a tensor.
    - (C2) The region takes the operands' elements and an index, has no memory effect, and yields an
      element. With `reduces`, that depends on tensors only through `across`.
    - (C3) Jagged operands have equal lengths, and dense axes broadcast.
    - (C4) `axis` is the last jagged axis, or an axis after all jagged ones.

    ```mlir
    %centered = jagged.row_map %x axis 1 : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32> {
    ^bb0(%item: f32, %length: index):
      %mean = jagged.across mean %item : f32
      %distance = arith.subf %item, %mean : f32
      jagged.yield %distance : f32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[Jagged_DenseOrJagged, Jagged_Element]>>:$inputs,
                       I64Attr:$axis, UnitAttr:$reduces);
  let results = (outs Jagged_DenseOrJagged:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $inputs `axis` $axis (`reduces` $reduces^)? attr-dict `:` functional-type(operands, results) $body
  }];
  let extraClassDeclaration = [{
    /// The values of `body` that may differ from one item of a row to the next.
    static DenseSet<Value> findVarying(ValueRange inputs, Block &body);
  }];
}

def Jagged_AcrossOp : Op<Jagged_Dialect, "across", [
    NoMemoryEffect, ParentOneOf<["RowMapOp", "ScatterOp"]>, SameOperandsAndResultType]> {
  let summary = "In a `row_map` or a `scatter`, what `reduce` makes of a value over all items of the row";
  let arguments = (ins Jagged_Reduction:$kind,
                       AnyTypeOf<[SignlessIntOfWidths<[8, 16, 32, 64]>, F16, BF16, F32, F64]>:$term,
                       UnitAttr:$is_unsigned);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$kind $term (`unsigned` $is_unsigned^)? attr-dict `:` type($term)";
  let extraClassDeclaration = [{
    /// `varying`, and the values of `body` that depend on those other than through an `across`.
    static DenseSet<Value> findVarying(DenseSet<Value> varying, Block &body);
  }];
}
