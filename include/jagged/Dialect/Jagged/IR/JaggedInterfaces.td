// What the passes ask of an op. An op of any dialect takes part by implementing these.

#ifndef JAGGED_INTERFACES
#define JAGGED_INTERFACES

include "mlir/IR/OpBase.td"

class Jagged_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::mlir::jagged";
}

class Jagged_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::mlir::jagged";
}

def DecomposableOpInterface : Jagged_Interface<"DecomposableOpInterface"> {
  let description = [{
    A composite: an op that is defined by other ops. Its lowering, fusion, sizes and gradient
    follow from those parts, so it needs no other interface.
  }];
  let methods = [
    InterfaceMethod<[{
      Emits the parts, which may be composites too, and gives a value for each result. Their types
      may say more than those of the results.
    }], "::mlir::jagged::Values", "decompose", (ins "::mlir::jagged::Emitter &":$emit)>
  ];
}

// The result has the very layout of the first operand, if that has one.
def Jagged_KeepsLayout : Jagged_Trait<"KeepsLayout">;
// The op looks at the rows of its operands, and at no element.
def Jagged_ReadsOnlyRows : Jagged_Trait<"ReadsOnlyRows">;

def RowsOpInterface : Jagged_Interface<"RowsOpInterface"> {
  let description = [{
    How the first result is related to the rows and the values of the operands. Folds, the facts
    analysis and fusion rely on it. Each default promises nothing, unless the op has the trait
    `KeepsLayout` or `ReadsOnlyRows`.
  }];
  let methods = [
    InterfaceMethod<"The operand whose very layout the result has, or null.",
        "::mlir::OpOperand *", "getLayoutOperand", (ins), "", [{
      if (!ConcreteOp::template hasTrait<::mlir::jagged::KeepsLayout>())
        return nullptr;
      ::mlir::OpOperand &first = $_op->getOpOperand(0);
      return ::mlir::jagged::getLayoutType(first.get().getType()) ? &first : nullptr;
    }]>,
    InterfaceMethod<"The operand whose values the result has, without a copy.",
        "::mlir::jagged::KeptValues", "getKeptValues", (ins), "", "return {};">,
    InterfaceMethod<"What is known of offsets that the op writes itself.",
        "::mlir::jagged::NewOffsets", "getNewOffsets", (ins), "",
        "return ::mlir::jagged::NewOffsets::None;">,
    InterfaceMethod<[{
      The entries that are stored for a jagged axis of the result, in all rows. It is not asked what
      follows from the layout operand, the kept values or the type.
    }], "::mlir::jagged::Size", "describeCount", (ins "unsigned":$axis), "", "return {};">,
    InterfaceMethod<"Whether the result depends on the elements of an operand.",
        "bool", "readsElements", (ins "::mlir::OpOperand &":$use), "",
        "return !ConcreteOp::template hasTrait<::mlir::jagged::ReadsOnlyRows>();">,
    InterfaceMethod<[{
      Whether each item of an operand gives one of the result, whatever row it is in. The op then
      does to a jagged tensor what it does to its values.
    }], "bool", "mapsItems", (ins "::mlir::OpOperand &":$use), "", "return false;">
  ];
}

def SizeOpInterface : Jagged_Interface<"SizeOpInterface"> {
  let description = [{
    The sizes of the results in terms of the operands. Upstream's shape reification and value
    bounds follow from it, and so do the shapes that PyTorch's compiler sees.
  }];
  let methods = [
    InterfaceMethod<"The size of an axis of `result` that is not jagged.",
        "::mlir::jagged::Size", "describeSize",
        (ins "::mlir::OpResult":$result, "unsigned":$axis)>
  ];
}

// The op can compute its operands as it goes, but its own result is never fused.
def Jagged_EndsFusion : Jagged_Trait<"EndsFusion">;

def FusableOpInterface : Jagged_Interface<"FusableOpInterface"> {
  let description = [{
    An op that can be lowered as a view, which computes a result's elements on demand, or that can
    take an operand as one. By default it does both, for its first operand, and is cheap.
  }];
  let methods = [
    InterfaceMethod<"Whether its users can compute the elements of its result.",
        "bool", "givesView", (ins), "",
        "return !ConcreteOp::template hasTrait<::mlir::jagged::EndsFusion>();">,
    InterfaceMethod<"Whether it can compute an operand as it goes.",
        "bool", "takesView", (ins "::mlir::OpOperand &":$use), "",
        "return use.getOperandNumber() == 0;">,
    InterfaceMethod<"Whether it reads each element of an operand many times.",
        "bool", "broadcasts", (ins "::mlir::OpOperand &":$use), "", "return false;">,
    InterfaceMethod<"What fusing the op adds to a kernel.",
        "::mlir::jagged::FusionCost", "getFusionCost", (ins), "", "return {};">,
    InterfaceMethod<"Why the result is better stored than fused into `uses`, or nothing.",
        "::llvm::StringRef", "findReasonToStore",
        (ins "::llvm::ArrayRef<::mlir::OpOperand *>":$uses), "", "return {};">,
    InterfaceMethod<[{
      The width of a result that lays single items out in a rectangle, or null. One kernel can
      write several results of one width.
    }], "::mlir::OpFoldResult", "getSiblingWidth", (ins), "", "return {};">
  ];
}

// For an op's list of traits: it implements the interface, and defines the named methods in C++.
class Jagged_RowRules<list<string> methods> : DeclareOpInterfaceMethods<RowsOpInterface, methods>;
class Jagged_Fusable<list<string> methods = []>
    : DeclareOpInterfaceMethods<FusableOpInterface, methods>;
def Jagged_Sizes : TraitList<[DeclareOpInterfaceMethods<SizeOpInterface>]>;

#endif // JAGGED_INTERFACES
