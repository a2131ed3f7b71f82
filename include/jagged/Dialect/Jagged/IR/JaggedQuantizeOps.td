// Rows of weights in 8 or 4 bits. JaggedOps.td includes this file.

def Jagged_QuantizeRowsOp : Jagged_PartsOp<"quantize_rows"> {
  let summary = "Each row of a matrix as bytes: its codes, its scale and its bias";
  let description = [{
    These are FBGEMM's fused layouts. The bias is the row's minimum, and the greatest code stands for
    its maximum. With 8 bits, the scale and the bias are `f32`. With 4 they are `f16`, and a byte has
    the earlier code in its low half. Codes are computed in `f32`, and ties go to even.

    - (C1) The input is a matrix of floats of 16 to 64 bits.
    - (C2) `bits` is 8, or 4 and the width of a row is even.

    ```mlir
    %bytes = jagged.quantize_rows %weights bits 4 : (tensor<?x64xf32>) -> tensor<?x36xui8>
    ```
  }];
  let arguments = (ins Jagged_Dense:$input, I64Attr:$bits);
  let results = (outs Jagged_Dense:$result);
  let assemblyFormat = "$input `bits` $bits attr-dict `:` functional-type(operands, results)";
}

def Jagged_DequantizeRowsOp : Jagged_PrimitiveOp<"dequantize_rows", [
    Pure, Jagged_KeepsLayout, Jagged_Fusable<>]> {
  let summary = "The floats that the last axis stands for, in a layout of `quantize_rows`";
  let description = [{
    Each is `code * scale + bias`, rounded once. After an `embed` of the bytes, this looks quantized
    rows up.

    - (C1) The elements are integers of 8 bits.
    - (C2) `bits` is 8 or 4. The last axis is dense, and its size leaves room for codes.

    ```mlir
    %y = jagged.dequantize_rows %bytes bits 8
        : (!jagged.tensor<?x[?]x72xui8>) -> !jagged.tensor<?x[?]x64xf32>
    ```
  }];
  let arguments = (ins Jagged_DenseOrJagged:$input, I64Attr:$bits);
  let results = (outs Jagged_DenseOrJagged:$result);
  let assemblyFormat = "$input `bits` $bits attr-dict `:` functional-type(operands, results)";
}
