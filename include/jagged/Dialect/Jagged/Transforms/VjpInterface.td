// What `--jagged-vjp` asks of an op. An op of any dialect gets a gradient by implementing it.

#ifndef JAGGED_VJP_INTERFACE
#define JAGGED_VJP_INTERFACE

include "mlir/IR/OpBase.td"

def VjpOpInterface : OpInterface<"VjpOpInterface"> {
  let cppNamespace = "::mlir::jagged";
  let description = [{
    The op's vector-Jacobian product: the gradients of its operands, given those of its results. A
    composite needs none, since it is decomposed first.
  }];
  let methods = [
    StaticInterfaceMethod<"False for an op whose results never depend on floats.",
        "bool", "hasGradient", (ins), "", "return true;">,
    InterfaceMethod<[{
      Takes the gradients of the results from `vjp`, where at least one has some, and adds those of
      the values that the op uses. If it emits only ops with a gradient, every order works.
    }], "::llvm::LogicalResult", "addGradients", (ins "::mlir::jagged::VjpBuilder &":$vjp)>
  ];
}

#endif // JAGGED_VJP_INTERFACE
