#include "jagged/Conversion/RunLoop.h"

#include "jagged/Conversion/LoopShapes.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

/// By now a `bf16` is only moved, unless the portable math has not run.
static bool computesWithBFloat(Operation &op) {
  return !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op) &&
         (llvm::any_of(op.getOperandTypes(), llvm::IsaPred<BFloat16Type>) ||
          llvm::any_of(op.getResultTypes(), llvm::IsaPred<BFloat16Type>));
}

static bool isLanewise(linalg::GenericOp map) {
  Block &body = *map.getBody();
  return map.getNumDpsInits() == 1 && body.getArguments().back().use_empty() &&
         llvm::all_of(map.getIndexingMapsArray(), std::mem_fn(&AffineMap::isIdentity)) &&
         llvm::all_of(body.getArgumentTypes(), isMappedElement) &&
         llvm::all_of(body.without_terminator(),
                      [](Operation &op) { return suitsLanes(&op) && !computesWithBFloat(op); });
}

std::optional<RunLoop> RunLoop::match(Emitter &emit, scf::ForallOp loop) {
  if (!loop->hasAttr(kEqualRunsTag) && !loop->hasAttr(kPackedRunsTag))
    return std::nullopt;
  RunLoop runs;
  runs.loop = loop;
  auto writers = llvm::to_vector(loop.getBody()->getOps<linalg::LinalgOp>());
  auto fill = writers.empty() ? nullptr : dyn_cast<linalg::FillOp>(*writers.front());
  for (linalg::LinalgOp writer : llvm::drop_begin(writers, fill ? 1 : 0)) {
    bool isAlone = writers.size() == (fill ? 2 : 1);
    runs.map = dyn_cast<linalg::GenericOp>(*writer);
    if (runs.map ? !isAlone || !isLanewise(runs.map)
                 : !isa<linalg::CopyOp>(writer) || (fill && !isAlone))
      return std::nullopt;
    for (Value input : writer.getDpsInputs())
      runs.copies.push_back({input.getDefiningOp<memref::SubViewOp>(),
                             writer.getDpsInits().front().getDefiningOp<memref::SubViewOp>()});
  }
  if (runs.copies.empty())
    return std::nullopt;

  auto isOuterView = [&](memref::SubViewOp view) {
    return view && loop.isDefinedOutsideOfLoop(view.getSource());
  };
  for (auto [source, line] : runs.copies) {
    if (!isOuterView(source) || !line)
      return std::nullopt;
    // A part that is the whole run has been folded into it.
    if (!isOuterView(line))
      line = line.getSource().getDefiningOp<memref::SubViewOp>();
    if (!isOuterView(line) || (runs.line && runs.line != line))
      return std::nullopt;
    runs.line = line;
  }
  if (!fill)
    return runs;
  if (fill.getOutputs().front() != runs.line.getResult())
    return std::nullopt;
  OpBuilder::InsertionGuard guard(emit.builder);
  if (!loop.isDefinedOutsideOfLoop(fill.value()))
    emit.builder.setInsertionPoint(fill);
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

bool RunLoop::hasGaps() const { return loop->hasAttr(kClearTag); }

int64_t RunLoop::getElementBytes() const { return jagged::getElementBytes(getElementType()); }

Expr RunLoop::emitCellCount(Emitter &emit) const {
  return emit.fold<memref::DimOp>(line.getSource(), 0);
}

RunReader::RunReader(Emitter &emit, const RunLoop &loop)
    : emit(emit), loop(loop), elementBytes(loop.getElementBytes()),
      target(emit, loop.line.getSource()), cells(target.sizes.front()),
      counts(emit.wrap(loop.loop.getUpperBound(emit.builder))), runs(emit.product(counts)),
      hasFill(loop.fill) {
  for (RunLoop::Copy copy : loop.copies)
    sources.emplace_back(emit, copy.source.getSource());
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
  Value fill = hasFill ? mapping.lookupOrDefault(loop.fill) : nullptr;
  Run run = {at, at + length, {}, mapping};
  for (auto [views, source] : llvm::zip_equal(loop.copies, sources)) {
    RunLoop::Copy copy = views;
    int64_t sourceBytes = getElementBytes(copy.source.getType().getElementType());
    Expr before = copy.target == loop.line ? emit.index(0) : get(copy.target.getMixedOffsets()[0]);
    Expr count = get(copy.target.getMixedSizes()[0]);
    SmallVector<OpFoldResult> starts = copy.source.getMixedOffsets();
    Expr first = get(starts.pop_back_val());
    Expr lineAddress = source.address;
    for (auto [start, stride] : llvm::zip(starts, source.strides))
      lineAddress = lineAddress + get(start) * stride * sourceBytes;
    run.segments.push_back({fill ? at : at + before, fill ? length : count,
                            fill ? before : emit.index(0), count, fill, lineAddress,
                            source.sizes.back(), source.strides.back(), first,
                            starts.empty() ? emit.boolean(true) : count > 0, sourceBytes});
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
  return segment.lineAddress + item * segment.lineStride * segment.sourceBytes;
}

} // namespace mlir::jagged
