#include "Ids.h"

#include "Lowering/Ops/Rules.h"

namespace mlir::jagged {

Ids::Ids(LinalgEmitter &emit, Type type, ValueRange storage)
    : shape(emit.shapeOf(storage.front())), flat(emit.flatten(storage.front())),
      window({emit.index(0), emit.product(shape)}) {
  if (!isa<JaggedTensorType>(type))
    return;
  Layout layout(emit, type, storage);
  Span items = layout.windows(layout.getDepth()).back();
  Expr itemSize = emit.product(ArrayRef(shape).drop_front());
  window = {items.start * itemSize, items.length * itemSize};
}

static Values lower(LinalgEmitter &emit, AppendIdsOp op, Storage<AppendIdsOp> operands) {
  Ids ids(emit, op.getInput().getType(), operands.getInput());
  Value earlier = operands.getEarlier().front();
  Expr before = emit.dim(earlier, 0);
  Expr added = emit(operands.getLimit().front()).clamp(0, ids.window.length);
  Type word = emit.builder.getI64Type();
  return {emit.generate(before + added, word, [&](ArrayRef<Expr> at) {
    auto old = [&] { return Values{emit.load(earlier, at)}; };
    auto fresh = [&] { return Values{emit.load(ids.flat, ids.window.start + at[0] - before)}; };
    return emit.ifElse(at[0] < before, old, fresh)[0].to(word);
  })};
}

void attachIds(MLIRContext &context) { attachLowerings<AppendIdsOp>(context); }

} // namespace mlir::jagged
