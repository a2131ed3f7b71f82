// The classes from which ops are made.

#ifndef JAGGED_OP_BASE
#define JAGGED_OP_BASE

include "jagged/Dialect/Jagged/IR/JaggedBase.td"
include "jagged/Dialect/Jagged/IR/JaggedInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// An op that can fault goes when it is unused, but must not be hoisted past its guard, unless it
// has `Pure` or one of these traits.
def Jagged_FaultsOnlyOnBadRows
    : TraitList<[ConditionallySpeculatable, Jagged_Trait<"FaultsOnlyOnBadRows">]>;
def Jagged_SometimesSpeculatable
    : TraitList<[DeclareOpInterfaceMethods<ConditionallySpeculatable>]>;

class Jagged_Op<string mnemonic, list<Trait> traits = []>
    : Op<Jagged_Dialect, mnemonic, traits # [NoMemoryEffect, RowsOpInterface]> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

// Inference checks the operands, so builders and the verifier share one set of messages. It is also
// the op's rule for facts.
class Jagged_InferredOp<string mnemonic, list<Trait> traits = [], string compatible = "refines">
    : Jagged_Op<mnemonic, traits # [InferTypeOpAdaptorWithIsCompatible]> {
  let extraClassDefinition = [{
    bool $cppClass::isCompatibleReturnTypes(TypeRange inferred, TypeRange declared) {
      return llvm::equal(inferred, declared, }] # compatible # [{);
    }
  }];
}

// Its C++ file defines `inferReturnTypes`, `describeSize` and what its traits name. It also needs a
// lowering and a gradient.
class Jagged_PrimitiveOp<string mnemonic, list<Trait> traits = [], string compatible = "refines">
    : Jagged_InferredOp<mnemonic, traits # [Jagged_Sizes], compatible>;

// Its C++ file defines `inferReturnTypes` and `decompose`, and it needs nothing else.
class Jagged_CompositeOp<string mnemonic, list<Trait> traits = []>
    : Jagged_InferredOp<mnemonic, traits # [DeclareOpInterfaceMethods<DecomposableOpInterface>]>;

// A composite whose types are those of its parts. Its C++ file defines `check` and `emitParts`.
class Jagged_PartsOp<string mnemonic, list<Trait> traits = []>
    : Jagged_CompositeOp<mnemonic, traits> {
  let extraClassDeclaration = [{
    static LogicalResult check(std::optional<Location> loc, Adaptor op);
    static Values emitParts(Emitter &emit, Adaptor op);
  }];
  let extraClassDefinition = [{
    bool $cppClass::isCompatibleReturnTypes(TypeRange inferred, TypeRange declared) {
      return llvm::equal(inferred, declared, refines);
    }
    LogicalResult $cppClass::inferReturnTypes(MLIRContext *context, std::optional<Location> loc,
                                              Adaptor op, SmallVectorImpl<Type> &types) {
      auto parts = [&](Emitter &emit, ValueRange own) { return emitParts(emit, Adaptor(own, op)); };
      return failed(check(loc, op)) ? failure()
                                    : inferFromParts(context, loc, op.getOperands(), types, parts);
    }
    Values $cppClass::decompose(Emitter &emit) { return emitParts(emit, Adaptor(*this)); }
  }];
}

#endif // JAGGED_OP_BASE
