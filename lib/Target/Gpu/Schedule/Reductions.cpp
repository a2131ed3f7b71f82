// The schedules for maxima and scans, which combine within warps by shuffles.

#include "Kernel.h"

#include "Target/Common/DataLoops.h"

namespace mlir::jagged {
namespace {

/// Enough to fill a GPU, and few enough that combining their results is cheap.
constexpr int64_t kMostBlocks = 1024;

} // namespace

void scheduleMaximum(Emitter &emit, linalg::LinalgOp op) {
  Expr size = emit.fold<memref::DimOp>(op.getDpsInputs().front(), 0);
  emitLaunch(emit, size.ceilDiv(kBlockThreads).min(kMostBlocks), [&](Thread &thread) {
    Expr zero = emit.constant(emit.builder.getI64Type(), 0);
    Expr largest = thread.stride(size, zero, [&](Expr position, ArrayRef<Expr> carried) {
      return Values{emit.create<arith::MaxUIOp>(carried[0], emitCandidate(emit, op, position))};
    })[0];
    for (int64_t distance = kWarpThreads / 2; distance > 0; distance /= 2)
      largest = emit.fold<arith::MaxUIOp>(
          largest, thread.shuffle(largest, gpu::ShuffleMode::XOR, emit.index(distance)));
    emit.ifThen(thread.lane.equals(0), [&] {
      emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::maxu, largest, op.getDpsInits()[0],
                                       ValueRange());
    });
  });
}

/// Each block has a chunk. One launch sums the chunks, and a second scans each from its base. The
/// first keeps its terms, which may have come from far apart.
void scheduleScan(Emitter &emit, PrefixSumOp op) {
  // A thread adds up so many neighbours by itself, since the steps between threads cost far more.
  constexpr int64_t kOwnTerms = 8, kTile = kOwnTerms * kBlockThreads;
  Expr size = emit.fold<memref::DimOp>(op.getDest(), 0), zero = emit.index(0);
  Expr chunk = size.ceilDiv(kMostBlocks * kTile).max(1) * kTile, blocks = size.ceilDiv(chunk);
  auto allocate = [&](Expr count) -> List {
    return {emit, emit.create<memref::AllocOp>(
                      MemRefType::get(ShapedType::kDynamic, zero.getType()), Values{count})};
  };
  List chunkSums = allocate(blocks), terms = allocate((blocks - 1).max(0) * chunk);
  auto termOf = [&](Expr position) { return emit(emit.cloneBody(op.getTerm(), position)[0]); };
  auto sumOver = [&](Thread &thread, const List &warpSums, Expr begin, Expr end,
                     function_ref<Expr(Expr)> read) {
    Exprs own = emit.loop(begin + thread.number, end, emit.index(kBlockThreads), emit.index(0),
                          [&](Expr position, ArrayRef<Expr> carried) {
                            return Values{addToSum(carried[0], read(position))};
                          });
    return scanBlock(emit, thread, warpSums, own[0]).total;
  };

  // No chunk comes after the last, so a short scan takes one launch.
  emitLaunch(emit, blocks - 1, [&](Thread &thread) {
    Expr begin = thread.block * chunk;
    Expr total =
        sumOver(thread, thread.share(kBlockWarps), begin, begin + chunk, [&](Expr position) {
          Expr term = termOf(position);
          terms.store(position, term);
          return term;
        });
    emit.ifThen(thread.number.equals(0), [&] { chunkSums.store(thread.block, total); });
  });

  emitLaunch(emit, blocks, [&](Thread &thread) {
    List warpSums = thread.share(kBlockWarps), staged = thread.share(kTile + kBlockThreads);
    // A gap after each thread's terms spreads them over the banks.
    auto slotOf = [&](Expr own) { return own + own / kOwnTerms; };
    Expr base = sumOver(thread, warpSums, zero, thread.block,
                        [&](Expr earlier) { return chunkSums[earlier]; });
    Expr begin = thread.block * chunk, end = (begin + chunk).min(size);
    emit.loop(begin, end, emit.index(kTile), base, [&](Expr tile, ArrayRef<Expr> carried) {
      Expr count = (end - tile).min(kTile), first = thread.number * kOwnTerms;
      auto stage = [&](function_ref<Expr(Expr)> read) {
        thread.strideInBlock(zero, count,
                             [&](Expr own) { staged.store(slotOf(own), read(tile + own)); });
      };
      emit.ifThen(
          thread.block < blocks - 1, [&] { stage([&](Expr at) { return terms[at]; }); },
          [&] { stage(termOf); });
      thread.waitForBlock();
      // What lies past the last term changes only sums that are not used.
      Exprs sums = {zero};
      for (int64_t own : llvm::seq(kOwnTerms))
        sums.push_back(addToSum(sums.back(), staged[slotOf(first) + own]));
      BlockSums all = scanBlock(emit, thread, warpSums, sums.pop_back_val());
      for (auto [own, sum] : llvm::enumerate(sums))
        staged.store(slotOf(first) + own, addToSum(addToSum(carried[0], all.before), sum));
      thread.waitForBlock();
      thread.strideInBlock(zero, count, [&](Expr own) {
        Value element = emit.cloneBody(op.getFinish(), Values{tile + own, staged[slotOf(own)]})[0];
        emit.create<memref::StoreOp>(element, op.getDest(), tile + own);
      });
      return Values{addToSum(carried[0], all.total)};
    });
  });
}

} // namespace mlir::jagged
