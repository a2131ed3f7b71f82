// The schedules for maxima, row reductions and scans, which combine within warps by shuffles.

#include "Kernel.h"

#include "Target/Common/DataLoops.h"

namespace mlir::jagged {
namespace {

/// Enough to fill a GPU, and few enough that combining their results is cheap.
constexpr int64_t kMostBlocks = 1024;

struct BlockSums {
  /// The sum of the threads before this one, and that of all.
  Expr before, total;
};

/// The whole block must take part.
BlockSums scanBlock(Emitter &emit, const Thread &thread, Value warpSums, Expr term) {
  Expr upTo = term;
  for (int64_t distance = 1; distance < kWarpThreads; distance *= 2)
    upTo = addToSum(
        upTo,
        thread.shuffle(upTo, gpu::ShuffleMode::UP, distance).when(thread.lane >= distance, 0));
  Expr warp = thread.number / kWarpThreads;
  emit.ifThen(thread.lane.equals(kWarpThreads - 1),
              [&] { emit.create<memref::StoreOp>(upTo, warpSums, warp); });
  emit.create<gpu::BarrierOp>();

  BlockSums sums = {thread.shuffle(upTo, gpu::ShuffleMode::UP, 1).when(thread.lane > 0, 0),
                    emit.index(0)};
  for (int64_t other : llvm::seq(kBlockThreads / kWarpThreads)) {
    Expr sum = emit(emit.create<memref::LoadOp>(warpSums, emit.index(other)));
    sums = {addToSum(sums.before, sum.when(warp > other, 0)), addToSum(sums.total, sum)};
  }
  // The next scan will overwrite the sums.
  emit.create<gpu::BarrierOp>();
  return sums;
}

/// Only the launch that stores the sums reports the faults of a term.
Expr emitTerm(Emitter &emit, PrefixSumOp op, Expr position, bool reports) {
  IRMapping mapping;
  Block &body = op.getTerm().front();
  mapping.map(body.getArgument(0), position);
  for (Operation &step : body.without_terminator())
    emit.builder.clone(step, mapping)->walk([&](Operation *inner) {
      if (!reports && isFaultReport(inner))
        inner->erase();
    });
  return emit(mapping.lookupOrDefault(body.back().getOperand(0)));
}

} // namespace

void scheduleMaximum(Emitter &emit, linalg::LinalgOp op) {
  Expr size = emit.fold<memref::DimOp>(op.getDpsInputs().front(), 0);
  emitLaunch(emit, size.ceilDiv(kBlockThreads).min(kMostBlocks), [&](Thread &thread) {
    Expr zero = emit.constant(emit.builder.getI64Type(), 0);
    Expr largest = thread.stride(size, zero, [&](Expr position, ArrayRef<Expr> carried) {
      return Values{emit.create<arith::MaxUIOp>(carried[0], emitCandidate(emit, op, position))};
    })[0];
    for (int64_t distance = kWarpThreads / 2; distance > 0; distance /= 2)
      largest = emit.fold<arith::MaxUIOp>(largest,
                                          thread.shuffle(largest, gpu::ShuffleMode::XOR, distance));
    emit.ifThen(thread.lane.equals(0), [&] {
      emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::maxu, largest, op.getDpsInits()[0],
                                       ValueRange());
    });
  });
}

/// Lanes take every 32nd term, and then exchange what they have found, so that all have the whole.
static void shareAmongLanes(Emitter &emit, const Thread &thread, LanesOp op) {
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPoint(op);
  auto add = [&](Expr step, ArrayRef<Expr> total) {
    return emit.cloneBody(op.getCombine(), Values{total[0], emit.moveBody(op.getTerm(), step)[0]});
  };
  Value total =
      emit.loop(thread.lane, op.getCount(), emit.index(kWarpThreads), op.getIdentity(), add)[0];
  Type type = op.getType();
  for (int64_t distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    Expr other = thread.shuffle(toBits(emit, total), gpu::ShuffleMode::XOR, distance);
    other = isa<FloatType>(type) ? emit.fold<arith::BitcastOp>(type, other) : other.to(type);
    total = emit.cloneBody(op.getCombine(), Values{total, other})[0];
  }
  op.replaceAllUsesWith(total);
  op.erase();
}

void scheduleWarps(Emitter &emit, WarpsOp op) {
  Value result = op.getDest();
  Expr threads = emit.fold<memref::DimOp>(result, 0) * kWarpThreads;
  // A row's two offsets and its items, or those of its pieces, leave registers to spare.
  int loads = 0;
  op->walk([&](memref::LoadOp) { ++loads; });
  Expr blocks = threads.ceilDiv(kBlockThreads).min(32 * kMostBlocks);
  gpu::LaunchOp launch = emitLaunch(emit, blocks, [&](Thread &thread) {
    thread.stride(threads, {}, [&](Expr number, ArrayRef<Expr>) {
      Expr cell = number / kWarpThreads;
      Value element = emit.moveBody(op.getBody(), cell)[0];
      emit.ifThen(thread.lane.equals(0),
                  [&] { emit.create<memref::StoreOp>(element, result, cell); });
      emit.builder.getBlock()->walk([&](LanesOp lanes) { shareAmongLanes(emit, thread, lanes); });
      return Values();
    });
  });
  if (launch && loads <= 3)
    launch->setDiscardableAttr(kResidentBlocksAttrName, emit.builder.getIndexAttr(8));
}

/// Each block has a chunk. One launch sums the chunks, and a second scans each from its base.
void scheduleScan(Emitter &emit, PrefixSumOp op) {
  Expr size = emit.fold<memref::DimOp>(op.getDest(), 0), zero = emit.index(0);
  Expr chunk = size.ceilDiv(kMostBlocks * kBlockThreads).max(1) * kBlockThreads;
  Expr blocks = size.ceilDiv(chunk);
  Value chunkSums = emit.create<memref::AllocOp>(
      MemRefType::get(ShapedType::kDynamic, zero.getType()), Values{blocks});
  auto sumOver = [&](Thread &thread, Value warpSums, Expr begin, Expr end,
                     function_ref<Expr(Expr)> termOf) {
    Exprs own = emit.loop(begin + thread.number, end, emit.index(kBlockThreads), emit.index(0),
                          [&](Expr position, ArrayRef<Expr> carried) {
                            return Values{addToSum(carried[0], termOf(position))};
                          });
    return scanBlock(emit, thread, warpSums, own[0]).total;
  };
  auto termOf = [&](Expr position) { return emitTerm(emit, op, position, /*reports=*/false); };

  // No chunk comes after the last, so a short scan takes one launch.
  emitLaunch(emit, blocks - 1, [&](Thread &thread) {
    Expr begin = thread.block * chunk;
    Expr total =
        sumOver(thread, thread.share(kBlockThreads / kWarpThreads), begin, begin + chunk, termOf);
    emit.ifThen(thread.number.equals(0),
                [&] { emit.create<memref::StoreOp>(total, chunkSums, thread.block); });
  });

  emitLaunch(emit, blocks, [&](Thread &thread) {
    Value warpSums = thread.share(kBlockThreads / kWarpThreads);
    Expr base = sumOver(thread, warpSums, zero, thread.block, [&](Expr earlier) {
      return emit(emit.create<memref::LoadOp>(chunkSums, earlier));
    });
    Expr begin = thread.block * chunk, end = (begin + chunk).min(size);
    emit.loop(begin, end, emit.index(kBlockThreads), base, [&](Expr tile, ArrayRef<Expr> carried) {
      Expr position = tile + thread.number;
      Expr term = emit.ifElse(
          position < end, [&] { return Values{emitTerm(emit, op, position, /*reports=*/true)}; },
          [&] { return Values{zero}; })[0];
      BlockSums sums = scanBlock(emit, thread, warpSums, term);
      emit.ifThen(position < end, [&] {
        Values given = {position, addToSum(carried[0], sums.before)};
        emit.create<memref::StoreOp>(emit.cloneBody(op.getFinish(), given)[0], op.getDest(),
                                     position);
      });
      return Values{addToSum(carried[0], sums.total)};
    });
  });
}

} // namespace mlir::jagged
