// What each loop op means, in upstream's ops.

#include "jagged/Dialect/Loop/LoopOps.h"

#include "jagged/Support/Bits.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

bool isTensor(Value list) { return isa<TensorType>(list.getType()); }

Expr lengthOf(Emitter &emit, Value list) {
  return emit(linalg::createOrFoldDimOp(emit.builder, emit.loc, list, 0));
}

Value loadFrom(Emitter &emit, Value list, Value position) {
  return isTensor(list) ? emit.create<tensor::ExtractOp>(list, position).getResult()
                        : emit.create<memref::LoadOp>(list, position).getResult();
}

/// `length` elements along the last axis, from the position `start` on.
Value sliceLine(Emitter &emit, Value whole, ValueRange start, Value length) {
  SmallVector<OpFoldResult> starts(start), steps(starts.size(), emit.builder.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes = steps;
  sizes.back() = length;
  if (auto type = dyn_cast<RankedTensorType>(whole.getType()))
    return emit.create<tensor::ExtractSliceOp>(type.clone({ShapedType::kDynamic}), whole, starts,
                                               sizes, steps);
  MemRefType type = memref::SubViewOp::inferRankReducedResultType(
      ShapedType::kDynamic, cast<MemRefType>(whole.getType()), starts, sizes, steps);
  return emit.create<memref::SubViewOp>(type, whole, starts, sizes, steps);
}

/// What holds the contents that `writer` has given to `list`.
Value after(Operation *writer, Value list) { return isTensor(list) ? writer->getResult(0) : list; }

Value fillList(Emitter &emit, Value list, Value element = nullptr) {
  element = element ? element : emit.zero(getElementTypeOrSelf(list));
  return after(emit.create<linalg::FillOp>(element, list), list);
}

/// A `linalg.generic` that gives each element of `list`, from those of `inputs`.
Operation *mapInto(Emitter &emit, Value list, ValueRange inputs,
                   function_ref<Values(ValueRange)> compute) {
  return emit.create<linalg::GenericOp>(
      TypeRange(ValueRange(list)).take_front(isTensor(list) ? 1 : 0), inputs, list,
      SmallVector(inputs.size() + 1, emit.builder.getDimIdentityMap()),
      utils::IteratorType::parallel, [&](OpBuilder &, Location, ValueRange elements) {
        emit.create<linalg::YieldOp>(compute(elements.drop_back()));
      });
}

/// Gives the contents of the run, which is `line`.
Value writeRun(Emitter &emit, RunOp run, Value line) {
  ValueRange starts = run.getStarts();
  Values parts;
  for (Value source : run.getSources()) {
    int64_t rank = cast<ShapedType>(source.getType()).getRank();
    Value count = run.getCounts()[run.getMap().empty() ? parts.size() : 0];
    parts.push_back(sliceLine(emit, source, starts.take_front(rank), count));
    starts = starts.drop_front(rank);
  }
  if (run.getFill())
    line = fillList(emit, line, run.getFill());
  auto compute = [&](ValueRange elements) { return emit.moveBody(run.getMap(), elements); };
  for (auto [part, before, count] : llvm::zip(parts, run.getBefores(), run.getCounts())) {
    Value target = sliceLine(emit, line, before, count);
    Operation *copy = run.getMap().empty() ? emit.create<linalg::CopyOp>(part, target)
                                           : mapInto(emit, target, parts, compute);
    if (isTensor(line))
      line = emit.create<tensor::InsertSliceOp>(copy->getResult(0), line, OpFoldResult(before),
                                                OpFoldResult(count),
                                                OpFoldResult(emit.builder.getIndexAttr(1)));
  }
  return line;
}

} // namespace

Values TasksOp::decompose(Emitter &emit) {
  auto loop = emit.create<scf::ForallOp>(OpFoldResult(getCount()), ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPointToStart(loop.getBody());
  return emit.moveBody(getBody(), loop.getInductionVars());
}

Values CellsOp::decompose(Emitter &emit) {
  auto loop = emit.create<scf::ForOp>(getBegin(), getEnd(), emit.index(1));
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPointToStart(loop.getBody());
  return emit.moveBody(getBody(), loop.getInductionVar());
}

Values LanesOp::decompose(Emitter &emit) {
  auto step = [&](Expr position, ArrayRef<Expr> before) {
    Values given = toValues(before);
    given.append(emit.moveBody(getTerms(), Value(position)));
    Values through = emit.moveBody(getCombiner(), given);
    given.resize(before.size());
    given.insert(given.begin(), position);
    given.append(through);
    if (!getFinish().empty())
      emit.moveBody(getFinish(), given);
    return through;
  };
  return toValues(emit.loop(emit.index(0), getCount(), emit.index(1), getIdentities(), step));
}

Values RunsOp::decompose(Emitter &emit) {
  Value dest = getGaps() ? fillList(emit, getDest()) : getDest();
  auto loop =
      emit.create<scf::ForallOp>(SmallVector<OpFoldResult>(getCounts()),
                                 ValueRange(dest).take_front(getNumResults()), std::nullopt);
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPointToStart(loop.getBody());
  emit.moveBody(getBody(), loop.getInductionVars());
  auto run = cast<RunOp>(getBody().front().back());
  dest = isTensor(dest) ? loop.getRegionOutArgs().front() : dest;
  Value line = writeRun(emit, run, sliceLine(emit, dest, run.getAt(), run.getLength()));
  emit.builder.setInsertionPointToStart(loop.getTerminator().getBody());
  if (isTensor(dest))
    emit.create<tensor::ParallelInsertSliceOp>(line, dest, OpFoldResult(run.getAt()),
                                               OpFoldResult(run.getLength()),
                                               OpFoldResult(emit.builder.getIndexAttr(1)));
  return loop.getResults();
}

Values PrefixSumOp::decompose(Emitter &emit) {
  Values initial = {emit.index(0)};
  initial.append(getNumResults(), getDest());
  auto step = [&](Expr position, ArrayRef<Expr> carried) {
    Values next = {addToSum(carried[0], emit(emit.moveBody(getTerm(), position)[0]))};
    Value element = emit.moveBody(getFinish(), Values{position, carried[0]})[0];
    if (getResult())
      next.push_back(emit.create<tensor::InsertOp>(element, carried[1], position));
    else
      emit.create<memref::StoreOp>(element, getDest(), position);
    return next;
  };
  Exprs last = emit.loop(initial[0], lengthOf(emit, getDest()), emit.index(1), initial, step);
  return toValues(ArrayRef(last).drop_front());
}

Expr packWord(Emitter &emit, Expr count, function_ref<Expr(Expr)> isSet) {
  return emit.loop(emit.index(0), count, emit.index(1), emit.index(0),
                   [&](Expr bit, ArrayRef<Expr> bits) {
                     return Values{bits[0] | (emit.index(1).when(isSet(bit), 0) << bit)};
                   })[0];
}

Values PackBitsOp::decompose(Emitter &emit) {
  return {packWord(emit, lengthOf(emit, getEntries()),
                   [&](Expr bit) { return emit.isTrue(loadFrom(emit, getEntries(), bit)); })};
}

void forEachBit(Emitter &emit, Expr bits, Expr count, function_ref<void(Expr, Expr)> body) {
  emit.loop(emit.index(0), count, emit.index(1), bits, [&](Expr number, ArrayRef<Expr> left) {
    body(number, left[0].lowestBit());
    return Values{left[0] & (left[0] - 1)};
  });
}

Values CompressOp::decompose(Emitter &emit) {
  forEachBit(emit, emit(getBits()), emit(getCount()), [&](Expr number, Expr bit) {
    emit.create<memref::StoreOp>(loadFrom(emit, getSource(), bit), getDest(), number);
  });
  return {};
}

Values ProductOp::decompose(Emitter &emit) {
  auto slice = [&](Value tile, Value rows, Value columns) -> Value {
    return emit.create<memref::SubViewOp>(tile, Values(2, emit.index(0)), Values{rows, columns},
                                          Values(2, emit.index(1)));
  };
  Value sums = slice(getDest(), getRows(), getColumns());
  emit.ifThen(~emit(getAdds()), [&] { fillList(emit, sums); });
  Value rhs = slice(getRhs(), getDepth(), getColumns());
  if (getTransposed())
    linalg::MatmulTransposeAOp::create(emit.builder, emit.loc,
                                       Values{slice(getLhs(), getDepth(), getRows()), rhs}, sums);
  else
    emit.create<linalg::MatmulOp>(Values{slice(getLhs(), getRows(), getDepth()), rhs}, sums);
  return {};
}

Values ClearOp::decompose(Emitter &emit) {
  return Values(getNumResults(), fillList(emit, getDest()));
}

Values MemoryOp::decompose(Emitter &emit) {
  return {viewAddress(emit, emit(getAddress()), getType(), emit(getSize()))};
}

Operation *expandLoop(Operation *op) {
  IRRewriter rewriter(op);
  Emitter emit(rewriter, op->getLoc());
  Values results = cast<DecomposableOpInterface>(op).decompose(emit);
  Operation *loop = op->getPrevNode();
  rewriter.replaceOp(op, results);
  return loop;
}

void expandLoops(Operation *root) {
  root->walk([](DecomposableOpInterface op) {
    if (isa<LoopDialect>(op->getDialect()))
      expandLoop(op);
  });
}

} // namespace mlir::jagged
