#include "Outline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

void replaceCaptures(Region &body, function_ref<Value(Value)> capture) {
  SmallVector<OpOperand *> uses;
  body.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (!body.isAncestor(use.get().getParentRegion()))
        uses.push_back(&use);
  });
  auto builder = OpBuilder::atBlockBegin(&body.front());
  IRMapping inside;
  for (OpOperand *use : uses) {
    Value outer = use->get();
    if (!inside.contains(outer))
      inside.map(outer, matchPattern(outer, m_Constant())
                            ? builder.clone(*outer.getDefiningOp())->getResult(0)
                            : capture(outer));
    use->set(inside.lookup(outer));
  }
}

void outline(ArrayRef<Operation *> ops, StringRef name, SymbolTable &symbols) {
  Operation *last = ops.back(), *next = last->getNextNode();
  Location loc = last->getLoc();
  Region body(next);
  body.emplaceBlock();
  for (Operation *op : ops)
    op->moveBefore(&body.front(), body.front().end());

  SmallVector<Value> arguments;
  replaceCaptures(body, [&](Value capture) {
    arguments.push_back(capture);
    return body.addArgument(capture.getType(), capture.getLoc());
  });

  OpBuilder builder(next);
  ResultRange results =
      last->getResults().take_front(last->use_empty() ? 0 : last->getNumResults());
  auto function = func::FuncOp::create(
      loc, name, builder.getFunctionType(body.getArgumentTypes(), results.getTypes()));
  function.setPrivate();
  symbols.insert(function);
  function.getBody().takeBody(body);
  results.replaceAllUsesWith(func::CallOp::create(builder, loc, function, arguments));
  builder.setInsertionPointToEnd(&function.front());
  func::ReturnOp::create(builder, loc, results);
}

} // namespace mlir::jagged
