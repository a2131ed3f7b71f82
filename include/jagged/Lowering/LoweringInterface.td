// What `--convert-jagged-to-linalg` asks of an op. An op of any dialect is lowered by implementing it.

#ifndef JAGGED_LOWERING_INTERFACE
#define JAGGED_LOWERING_INTERFACE

include "mlir/IR/OpBase.td"

def LoweringOpInterface : OpInterface<"LoweringOpInterface"> {
  let cppNamespace = "::mlir::jagged";
  let description = [{
    The rule of a primitive. It names no target: it gives a view, or asks `emit.target` for loops.
  }];
  let methods = [
    InterfaceMethod<"The result as a view. It is asked only of an op that can be fused.",
        "::mlir::jagged::View", "emitView", (ins "::mlir::jagged::LinalgEmitter &":$emit)>,
    InterfaceMethod<[{
      The storage of the results, in any static shape that can be cast to the right one. By default
      it writes the view.
    }], "::mlir::jagged::Values", "emitResults", (ins "::mlir::jagged::LinalgEmitter &":$emit), "", [{
      auto own = ::llvm::cast<LoweringOpInterface>($_op.getOperation());
      return write(emit, own.emitView(emit), own->getResult(0).getType());
    }]>,
    InterfaceMethod<"What the host of a GPU may have to wait for, and what would spare it that.",
        "::llvm::StringRef", "explainHostRead", (ins), "", "return kDecidedByData;">
  ];
}

#endif // JAGGED_LOWERING_INTERFACE
