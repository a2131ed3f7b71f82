// The gradients of the ops that combine, scan and sort the items of a row.

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

/// A scan of `terms` by the region of `op`, which may be a `combine`.
template <typename Op>
static Value scanLike(VjpBuilder &vjp, Op op, Value terms, bool isExclusive, bool isReversed) {
  auto scan = vjp.create<ScanOp>(TypeRange(terms.getType()), ValueRange(terms), op.getIdentities(),
                                 op.getAxisAttr(), isExclusive, isReversed);
  IRMapping mapping;
  op.getBody().cloneInto(&scan.getBody(), mapping);
  return scan.getResult(0);
}

/// In the body of a map: the gradient of `input` for the `upstream` of `output`.
static Value derive(VjpBuilder &vjp, Value input, Value output, Value upstream,
                    LogicalResult &status) {
  VjpBuilder inner(vjp.builder, vjp.loc);
  status = failure(failed(status) || failed(inner.run(input, output, upstream)));
  Value found = succeeded(status) ? inner.getGradient(input) : nullptr;
  return found ? found : emitFloat(vjp, input.getType(), 0);
}

/// Each item is combined with what the items before it give, and then with what the others do.
static LogicalResult addRule(VjpBuilder &vjp, CombineOp op) {
  if (op.getNumResults() > 1)
    return refuse(op) << "it has several inputs";
  Value input = op.getInputs().front();
  LogicalResult status = success();
  vjp.addGradient(input, [&] {
    // Each item would split its ties in an order of its own, so the shares would not add up to 1.
    if (isa_and_present<arith::MaximumFOp, arith::MinimumFOp>(findOnlyOp(op.getBody())))
      return shareAmongTies(vjp, op);
    Values operands = {input, scanLike(vjp, op, input, /*isExclusive=*/true, /*isReversed=*/false),
                       scanLike(vjp, op, input, /*isExclusive=*/true, /*isReversed=*/true),
                       restoreAxis(vjp, vjp.getGradient(op.getResult(0)), op.getAxis())};
    return vjp.map(operands, [&](ValueRange own) {
      Value through = vjp.cloneBody(op.getBody(), {own[1], own[0]}).front();
      return derive(vjp, own[0], vjp.cloneBody(op.getBody(), {through, own[2]}).front(), own[3],
                    status);
    });
  });
  return status;
}

/// What the later items send back to an item's result is an affine function of what they get in
/// turn. Those functions compose, so they are scanned too.
static LogicalResult addRule(VjpBuilder &vjp, ScanOp op) {
  if (op.getNumResults() > 1)
    return refuse(op) << "it has several inputs";
  Value input = op.getInputs().front(), gradient = vjp.getGradient(op.getResult(0));
  LogicalResult status = success();
  vjp.addGradient(input, [&] {
    if (isSum(op.getBody()))
      return scanLike(vjp, op, gradient, op.getExclusive(), !op.getReverse());
    Type type = getElementType(input);
    Value before = scanLike(vjp, op, input, /*isExclusive=*/true, op.getReverse());
    auto step = [&](ValueRange own) { return vjp.cloneBody(op.getBody(), {own[1], own[0]})[0]; };
    Value slopes = vjp.map({input, before}, [&](ValueRange own) {
      return derive(vjp, own[1], step(own), emitFloat(vjp, type, 1), status);
    });
    Value shifts = vjp.map({slopes, gradient}, [&](ValueRange own) -> Value {
      return op.getExclusive() ? own[1] : Real(vjp, own[0]) * own[1];
    });
    Values maps = {slopes, shifts}, identity = {emitFloat(vjp, type, 1), emitFloat(vjp, type, 0)};
    auto later = vjp.create<ScanOp>(TypeRange{slopes.getType(), slopes.getType()}, maps, identity,
                                    op.getAxisAttr(), /*exclusive=*/true, !op.getReverse());
    emitCombiner(vjp, later.getBody(), {type, type}, [&](ValueRange first, ValueRange then) {
      Real slope(vjp, then[0]);
      return Values{slope * first[0], slope * first[1] + then[1]};
    });
    return vjp.map({input, before, later.getResult(1), gradient}, [&](ValueRange own) {
      Value upstream = op.getExclusive() ? own[2] : Real(vjp, own[2]) + own[3];
      return derive(vjp, own[0], step(own), upstream, status);
    });
  });
  return status;
}

/// Each item of the gradient goes back to where its item came from.
static void addRule(VjpBuilder &vjp, SortOp op, Value gradient) {
  vjp.addGradient(op.getInput(), [&] {
    Value order = vjp.create<SortOp>(op.getInput(), op.getDescending(), /*positions=*/true);
    return emitScatter(vjp, gradient, op.getInput(),
                       vjp.builder.getArrayAttr(vjp.builder.getUnitAttr()), order);
  });
}

static LogicalResult addRule(VjpBuilder &, RowMapOp op) {
  return refuse(op) << "it comes of fusion, which must run after differentiation";
}

void attachRowRules(MLIRContext &context) {
  attachRules<CombineOp, ScanOp, SortOp, RowMapOp>(context);
}

} // namespace mlir::jagged
