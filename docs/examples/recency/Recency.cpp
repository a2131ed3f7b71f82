// The dialect, and the rules of `fade`.

#include "Recency.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/InliningUtils.h"

#include "RecencyDialect.cpp.inc"

#define GET_OP_CLASSES
#include "RecencyOps.cpp.inc"

using namespace mlir;
using namespace mlir::jagged;

namespace recency {
namespace {

/// Facts and fusion cross a call only once it is inlined.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

} // namespace

void RecencyDialect::initialize() {
  addOperations<FadeOp, LogOp>();
  addInterfaces<Inliner>();
}

LogicalResult FadeOp::verify() {
  Axes axes = Axes::of(getType());
  if (axes.size() != 2 || !axes.elementType.isF32())
    return emitOpError("expected rows of f32");
  return success();
}

/// A view says what lies at each position. It has no loop, and names no target.
View FadeOp::emitView(LinalgEmitter &emit) {
  auto fadeRow = [&emit](const Node &row, Expr, Expr) {
    return mapItems(emit, row, 1, [&emit, length = row.length](const Node &item, Expr at, Expr) {
      Value age = (length - at).to(emit.builder.getI64Type());
      Value divisor = emit.create<arith::SIToFPOp>(item.element.getType(), age);
      return Node::of(emit.create<arith::DivFOp>(item.element, divisor));
    });
  };
  View rows = viewOf(emit, getInput());
  View view = mapAxis(emit, rows, 1, rows.sizes, fadeRow);
  view.layout = rows.layout;
  return view;
}

/// The op is linear, and its own transpose.
LogicalResult FadeOp::addGradients(VjpBuilder &vjp) {
  vjp.addGradient(getInput(), [&] { return vjp.create<FadeOp>(vjp.getGradient(getResult())); });
  return success();
}

} // namespace recency
