// Padding, and its gradient. JaggedOps.td includes this file.

def Jagged_PadOp : Jagged_PrimitiveOp<"pad", [
    AttrSizedOperandSegments, Jagged_SometimesSpeculatable,
    Jagged_RowRules<["getNewOffsets", "describeCount"]>,
    Jagged_Fusable<["givesView", "getFusionCost"]>]> {
  let summary = "Pads or crops each axis, and on a jagged axis each row";
  let description = [{
    An axis of size `n` gets the size `n + low + high`, and position `i` looks at `i - low`. The mode
    says what lies outside the input, here for `[1, 2, 3]` with low 2 and high 1:

    | Mode | Outside | Result |
    | --- | --- | --- |
    | `constant` | the fill, by default zero or the zero point | `[0, 0, 1, 2, 3, 0]` |
    | `edge` | the nearest end | `[1, 1, 1, 2, 3, 3]` |
    | `reflect` | the mirror image about the end | `[3, 2, 1, 2, 3, 2]` |
    | `symmetric` | the mirror image, with the end repeated | `[2, 1, 1, 2, 3, 3]` |
    | `wrap` | the input over and over | `[2, 3, 1, 2, 3, 1]` |

    A negative amount crops, and what remains is then padded. A mirror image is mirrored again where
    it is too short. A row that constant padding adds to a jagged tensor is empty until it is padded
    itself. `capacity` is as in `getitem`. For a type that is quantized per axis, the fill is of the
    storage type, and by default each channel's zero point.

    - (C1) There is a low and a high amount for each axis.
    - (C2) No size of the result is negative.
    - (C3) The fill has the element type of the input.
    - (C4) In the other modes, a row that is empty once it is cropped is not padded.
    - (C5) The axis of a per-axis quantized type is left alone.

    ```mlir
    %p = jagged.pad %a low [0, 1] high [0, %n] fill %fill
        : (tensor<4x?xf32>, index, f32) -> tensor<4x?xf32>
    ```
  }];
  let arguments = (ins Jagged_Paddable:$input, Variadic<Index>:$low, Variadic<Index>:$high,
                       Optional<Jagged_Element>:$fill, Optional<Index>:$capacity,
                       DenseI64ArrayAttr:$static_low, DenseI64ArrayAttr:$static_high,
                       DefaultValuedAttr<Jagged_PadMode, "PadMode::Constant">:$mode);
  let results = (outs Jagged_Paddable:$result);
  let builders = [
    OpBuilder<(ins "Value":$input, "ArrayRef<OpFoldResult>":$low, "ArrayRef<OpFoldResult>":$high,
                   "Value":$fill, CArg<"PadMode", "PadMode::Constant">:$mode,
                   CArg<"Value", "{}">:$capacity)>
  ];
  let assemblyFormat = [{
    $input `low` custom<DynamicIndexList>($low, $static_low)
    `high` custom<DynamicIndexList>($high, $static_high) (`fill` $fill^)? (`mode` $mode^)?
    (`capacity` $capacity^)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    SmallVector<OpFoldResult> getMixedLow();
    SmallVector<OpFoldResult> getMixedHigh();
  }];
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Jagged_PadGradOp : Jagged_PrimitiveOp<"pad_grad", [
    AttrSizedOperandSegments, Jagged_RowRules<["getLayoutOperand"]>]> {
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
