#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/InliningUtils.h"

#include "jagged/Dialect/Jagged/IR/JaggedOpsDialect.cpp.inc"

namespace mlir::jagged {
namespace {

struct JaggedInliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

} // namespace

void JaggedDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "jagged/Dialect/Jagged/IR/JaggedOps.cpp.inc"
      >();
  addInterfaces<JaggedInliner>();
  registerAttributes();
  registerTypes();
  registerBytecode();
  // `getRegisteredOperationsByDialect` finds none of them.
  for (RegisteredOperationName op : getContext()->getRegisteredOperations())
    if (&op.getDialect() == this)
      attachSizeInterfaces(op);
}

Operation *JaggedDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                              Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

void remarkOn(Operation *op, StringRef name, const Twine &text) {
  remark::passed(op->getLoc(), remark::RemarkOpts::name(name).category("jagged"))
      << remark::add("{0} {1}", op->getName().stripDialect(), text.str());
}

void remarkOnForm(Operation *op, StringRef form, StringRef reason) {
  remarkOn(op, form, "takes the " + form + " form: " + reason);
}

} // namespace mlir::jagged
