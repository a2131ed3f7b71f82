#include "jagged/Conversion/Outline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

void outline(ArrayRef<Operation *> ops, StringRef name, SymbolTable &symbols) {
  Operation *last = ops.back(), *next = last->getNextNode();
  Location loc = last->getLoc();
  Region body(next);
  body.emplaceBlock();
  for (Operation *op : ops)
    op->moveBefore(&body.front(), body.front().end());

  SetVector<Value> captures;
  body.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!body.isAncestor(operand.getParentRegion()))
        captures.insert(operand);
  });
  OpBuilder builder(&body.front(), body.front().begin());
  SmallVector<Value> arguments;
  for (Value capture : captures) {
    bool isConstant = matchPattern(capture, m_Constant());
    if (!isConstant)
      arguments.push_back(capture);
    Value inside = isConstant ? builder.clone(*capture.getDefiningOp())->getResult(0)
                              : Value(body.addArgument(capture.getType(), capture.getLoc()));
    replaceAllUsesInRegionWith(capture, inside, body);
  }

  ResultRange results =
      last->getResults().take_front(last->use_empty() ? 0 : last->getNumResults());
  auto function = func::FuncOp::create(
      loc, name, builder.getFunctionType(body.getArgumentTypes(), results.getTypes()));
  function.setPrivate();
  symbols.insert(function);
  function.getBody().takeBody(body);
  builder.setInsertionPoint(next);
  results.replaceAllUsesWith(func::CallOp::create(builder, loc, function, arguments));
  builder.setInsertionPointToEnd(&function.front());
  func::ReturnOp::create(builder, loc, results);
}

} // namespace mlir::jagged
