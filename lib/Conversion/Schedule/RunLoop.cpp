#include "jagged/Conversion/RunLoop.h"

#include "jagged/Conversion/LoopShapes.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

static memref::SubViewOp getSource(linalg::CopyOp copy) {
  return copy.getInputs().front().getDefiningOp<memref::SubViewOp>();
}

static memref::SubViewOp getTarget(linalg::CopyOp copy) {
  return copy.getOutputs().front().getDefiningOp<memref::SubViewOp>();
}

std::optional<RunLoop> RunLoop::match(Emitter &emit, scf::ForallOp loop) {
  if (!loop->hasAttr(kEqualRunsTag) && !loop->hasAttr(kPackedRunsTag))
    return std::nullopt;
  RunLoop runs;
  runs.loop = loop;
  linalg::FillOp fill;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (auto copy = dyn_cast<linalg::CopyOp>(op))
      runs.copies.push_back(copy);
    else if (isa<linalg::FillOp>(op) && !fill && runs.copies.empty())
      fill = cast<linalg::FillOp>(op);
    else if (isa<linalg::LinalgOp>(op))
      return std::nullopt;
  }
  if (runs.copies.empty() || (fill && runs.copies.size() > 1))
    return std::nullopt;

  auto isOuterView = [&](memref::SubViewOp view) {
    return view && loop.isDefinedOutsideOfLoop(view.getSource());
  };
  for (linalg::CopyOp copy : runs.copies) {
    if (!isOuterView(getSource(copy)) || !getTarget(copy))
      return std::nullopt;
    // A part that is the whole run has been folded into it.
    memref::SubViewOp line = getTarget(copy);
    if (!isOuterView(line))
      line = line.getSource().getDefiningOp<memref::SubViewOp>();
    if (!isOuterView(line) || (runs.line && runs.line != line))
      return std::nullopt;
    runs.line = line;
  }
  if (fill && (fill.getOutputs().front() != runs.line.getResult() ||
               !loop.isDefinedOutsideOfLoop(fill.value())))
    return std::nullopt;
  if (fill)
    runs.fill = toBits(emit, fill.value());
  return runs;
}

bool RunLoop::isPacked() const { return loop->hasAttr(kPackedRunsTag); }

bool RunLoop::isScattered() const { return loop->hasAttr(kScatteredTag); }

bool RunLoop::isPlain() const {
  return loop.getRank() == 1 && copies.size() == 1 && !(fill && isPacked());
}

bool RunLoop::isRegular() const {
  DenseSet<Value> stepping = {loop.getInductionVars().back()};
  auto steps = [&](Value value) { return stepping.contains(value); };
  auto keepsEvenSteps = [&](Operation &op) {
    if (auto view = dyn_cast<memref::SubViewOp>(op))
      return llvm::none_of(view.getSizes(), steps) &&
             !(steps(view.getSource()) && llvm::any_of(view.getOffsets(), steps));
    if (isa<arith::MulIOp>(op))
      return !llvm::all_of(op.getOperands(), steps);
    return isa<arith::AddIOp, arith::SubIOp, linalg::LinalgOp>(op) ||
           (isa<arith::SelectOp>(op) && !steps(op.getOperand(0)));
  };
  for (Operation &op : loop.getBody()->without_terminator()) {
    WalkResult found = op.walk([&](Operation *inner) {
      return llvm::any_of(inner->getOperands(), steps) ? WalkResult::interrupt()
                                                       : WalkResult::advance();
    });
    if (!found.wasInterrupted())
      continue;
    if (!keepsEvenSteps(op))
      return false;
    stepping.insert_range(op.getResults());
  }
  return true;
}

int64_t RunLoop::getElementBytes() const { return jagged::getElementBytes(getElementType()); }

Expr RunLoop::emitCellCount(Emitter &emit) const {
  return emit.fold<memref::DimOp>(line.getSource(), 0);
}

RunReader::RunReader(Emitter &emit, const RunLoop &loop)
    : emit(emit), loop(loop), elementBytes(loop.getElementBytes()),
      target(emit, loop.line.getSource()), cells(target.sizes.front()),
      counts(emit.wrap(loop.loop.getUpperBound(emit.builder))), runs(emit.product(counts)),
      fill(loop.fill) {
  for (linalg::CopyOp copy : loop.copies)
    sources.emplace_back(emit, getSource(copy).getSource());
}

RunReader::Run RunReader::read(ArrayRef<Expr> position) const {
  IRMapping mapping;
  mapping.map(loop.loop.getInductionVars(), toValues(position));
  for (Operation &op : loop.loop.getBody()->without_terminator())
    if (!isa<memref::SubViewOp, linalg::LinalgOp>(op))
      emit.builder.clone(op, mapping);
  auto get = [&](OpFoldResult number) {
    auto value = dyn_cast<Value>(number);
    return value ? emit(mapping.lookupOrDefault(value)) : emit.index(number);
  };

  Expr at = get(loop.line.getMixedOffsets()[0]), length = get(loop.line.getMixedSizes()[0]);
  Run run = {at, at + length, {}};
  for (auto [copy, source] : llvm::zip_equal(loop.copies, sources)) {
    Expr before =
        getTarget(copy) == loop.line ? emit.index(0) : get(getTarget(copy).getMixedOffsets()[0]);
    Expr count = get(getTarget(copy).getMixedSizes()[0]);
    SmallVector<OpFoldResult> starts = getSource(copy).getMixedOffsets();
    Expr first = get(starts.pop_back_val());
    Expr lineAddress = source.address;
    for (auto [start, stride] : llvm::zip(starts, source.strides))
      lineAddress = lineAddress + get(start) * stride * elementBytes;
    run.segments.push_back({fill ? at : at + before, fill ? length : count,
                            fill ? before : emit.index(0), count, lineAddress, source.sizes.back(),
                            source.strides.back(), first,
                            starts.empty() ? emit.boolean(true) : count > 0});
  }
  return run;
}

Expr RunReader::findRunAt(Expr cell, Expr from) const {
  if (!loop.isPacked())
    return cell / (cells / runs.max(1)).max(1);
  return emit.partitionPoint(from, runs, [&](Expr run) { return read(run).end <= cell; });
}

Expr RunReader::sourceOf(const Segment &segment, Expr cell) const {
  Expr item = segment.first + cell - segment.at - segment.before;
  return segment.lineAddress + item * segment.lineStride * elementBytes;
}

} // namespace mlir::jagged
