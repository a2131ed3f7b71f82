// A dialect outside jagged's tree, with ops on jagged tensors.

include "jagged/Dialect/Jagged/IR/JaggedOpBase.td"
include "jagged/Dialect/Jagged/Transforms/VjpInterface.td"
include "jagged/Lowering/LoweringInterface.td"

def Recency_Dialect : Dialect {
  let name = "recency";
  let cppNamespace = "::recency";
  let dependentDialects = ["::mlir::jagged::JaggedDialect"];
}

def Recency_FadeOp : Op<Recency_Dialect, "fade", [
    NoMemoryEffect,
    // Facts: the result has the very rows of the input, and all that its type says of them.
    SameOperandsAndResultType, RowsOpInterface, Jagged_KeepsLayout,
    // Fusion, and both targets.
    Jagged_Fusable<>, DeclareOpInterfaceMethods<LoweringOpInterface>,
    // The gradient.
    DeclareOpInterfaceMethods<VjpOpInterface>]> {
  let summary = "Divides the last item of each row by 1, the one before it by 2, and so on";
  let arguments = (ins Jagged_TensorType:$input);
  let results = (outs Jagged_TensorType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input))";
  let hasVerifier = 1;
}

def Recency_LogOp : Op<Recency_Dialect, "log"> {
  let summary = "Hands the values and the offsets of a tensor to a function of the host";
  let arguments = (ins Jagged_TensorType:$input, FlatSymbolRefAttr:$callee);
  let assemblyFormat = "$input `to` $callee attr-dict `:` qualified(type($input))";
}
