#include "RunLoop.h"

#include "DataLoops.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

RunLoop::RunLoop(Emitter &emit, RunsOp loop)
    : loop(loop), run(cast<RunOp>(loop.getBody().front().back())), fill(run.getFill()) {
  OpBuilder::InsertionGuard guard(emit.builder);
  if (fill && fill.getParentRegion() == &loop.getBody())
    emit.builder.setInsertionPoint(run);
  fill = fill ? toBits(emit, fill) : fill;
}

bool RunLoop::isPlain() const {
  return loop.getCounts().size() == 1 && run.getSources().size() == 1 && !(fill && isPacked());
}

bool RunLoop::isRegular() const {
  DenseSet<Value> stepping = {loop.getBody().getArguments().back()};
  auto steps = [&](Value value) { return stepping.contains(value); };
  auto keepsEvenSteps = [&](Operation &op) {
    if (isa<arith::MulIOp>(op))
      return !llvm::all_of(op.getOperands(), steps);
    return isa<arith::AddIOp, arith::SubIOp>(op) ||
           (isa<arith::SelectOp>(op) && !steps(op.getOperand(0)));
  };
  for (Operation &op : loop.getBody().front().without_terminator()) {
    if (!containsOp(&op,
                    [&](Operation *inner) { return llvm::any_of(inner->getOperands(), steps); }))
      continue;
    if (!keepsEvenSteps(op))
      return false;
    stepping.insert_range(op.getResults());
  }
  return !steps(run.getLength()) && llvm::none_of(run.getCounts(), steps) &&
         !(steps(run.getAt()) && llvm::any_of(run.getBefores(), steps));
}

int64_t RunLoop::getElementBytes() const { return jagged::getElementBytes(getElementType()); }

int64_t RunLoop::getSourceBytes(int64_t source) const {
  return jagged::getElementBytes(getElementTypeOrSelf(run.getSources()[source]));
}

bool RunLoop::hasStridedSource() const {
  return !llvm::all_of(run.getSources().getTypes(),
                       [](Type type) { return cast<MemRefType>(type).isLastDimUnitStride(); });
}

Values RunLoop::getRunValues() const {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(run.getMap(), used);
  if (fill)
    used.insert(fill);
  return llvm::filter_to_vector<6>(
      used, [&](Value value) { return value.getParentRegion() == &loop.getBody(); });
}

Expr RunLoop::emitCellCount(Emitter &emit) const {
  return emit.fold<memref::DimOp>(loop.getDest(), 0);
}

RunReader::RunReader(Emitter &emit, const RunLoop &loop)
    : emit(emit), loop(loop), elementBytes(loop.getElementBytes()),
      target(emit, loop.loop.getDest()), cells(target.sizes.front()),
      counts(emit.wrap(loop.loop.getCounts())), runs(emit.product(counts)), hasFill(loop.fill) {
  for (Value source : loop.run.getSources())
    sources.emplace_back(emit, source);
}

RunReader::Run RunReader::read(ArrayRef<Expr> position) const {
  IRMapping mapping;
  Block &body = loop.loop.getBody().front();
  mapping.map(body.getArguments(), toValues(position));
  for (Operation &op : body.without_terminator())
    emit.builder.clone(op, mapping);
  auto get = [&](Value number) { return emit(mapping.lookupOrDefault(number)); };

  Expr at = get(loop.run.getAt()), length = get(loop.run.getLength());
  Value fill = hasFill ? get(loop.fill) : Value();
  Run run = {at, at + length, {}, mapping};
  auto start = loop.run.getStarts().begin();
  for (auto [number, source] : llvm::enumerate(sources)) {
    size_t copy = loop.getMap() != nullptr ? 0 : number;
    int64_t sourceBytes = loop.getSourceBytes(number);
    Expr before = get(loop.run.getBefores()[copy]), count = get(loop.run.getCounts()[copy]);
    Expr lineAddress = source.address;
    for (Expr stride : llvm::drop_end(source.strides))
      lineAddress = lineAddress + get(*start++) * stride * sourceBytes;
    run.segments.push_back(
        {fill ? at : at + before, fill ? length : count, fill ? before : emit.index(0), count, fill,
         lineAddress, source.sizes.back(), source.strides.back(), get(*start++),
         source.sizes.size() == 1 ? emit.boolean(true) : count > 0, sourceBytes});
  }
  return run;
}

Expr RunReader::readEnd(Expr run) const {
  Expr end = read(run).end;
  emit.builder.getBlock()->walk([](Operation *op) {
    if (isFaultReport(op))
      op->erase();
  });
  return end;
}

Expr RunReader::findRunAt(Expr cell, Expr from) const {
  if (!loop.isPacked())
    return cell / (cells / runs.max(1)).max(1);
  return emit.partitionPoint(from, runs, [&](Expr run) { return read(run).end <= cell; });
}

Expr RunReader::sourceOf(const Segment &segment, Expr cell) const {
  Expr item = segment.first + cell - segment.at - segment.before;
  return segment.lineAddress + item * segment.lineStride * segment.sourceBytes;
}

} // namespace mlir::jagged
