// The ops that move data.

#ifndef JAGGED_OPS
#define JAGGED_OPS

include "jagged/Dialect/Jagged/IR/JaggedBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Inference checks the operands, so builders and the verifier share one set of messages.
class Jagged_Op<string mnemonic, list<Trait> traits = [], string compatible = "refines">
    : Op<Jagged_Dialect, mnemonic, traits # [InferTypeOpAdaptorWithIsCompatible]> {
  let extraClassDefinition = [{
    bool $cppClass::isCompatibleReturnTypes(TypeRange inferred, TypeRange declared) {
      return llvm::equal(inferred, declared, }] # compatible # [{);
    }
  }];
}

// An op that can fault goes when it is unused, but must not be hoisted past its guard.
class Jagged_CheckedOp<string mnemonic, list<Trait> traits = [], string compatible = "refines">
    : Jagged_Op<mnemonic, traits # [NoMemoryEffect], compatible>;

include "jagged/Dialect/Jagged/IR/JaggedLayoutOps.td"
include "jagged/Dialect/Jagged/IR/JaggedIndexOps.td"
include "jagged/Dialect/Jagged/IR/JaggedComputeOps.td"
include "jagged/Dialect/Jagged/IR/JaggedGradientOps.td"

def Jagged_ToDenseOp : Jagged_CheckedOp<"to_dense", [AttrSizedOperandSegments],
                                        "hasSameRankAndElements"> {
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

def Jagged_FromDenseOp : Jagged_CheckedOp<"from_dense"> {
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
  let hasFolder = 1;
}

def Jagged_PadOp : Jagged_CheckedOp<"pad", [AttrSizedOperandSegments]> {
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

include "jagged/Dialect/Jagged/IR/JaggedTableOps.td"
include "jagged/Dialect/Jagged/IR/JaggedKeyedOps.td"

#endif // JAGGED_OPS
