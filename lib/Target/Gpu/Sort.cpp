// A stable radix sort with one launch for each byte of the keys. A block deals out one tile, and
// counts the next digit of each key for the tile that it lands in.

#include "GpuTarget.h"
#include "Launch.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Sort.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// A block has a thread for each digit.
constexpr int64_t kDigitBits = 8, kRadix = kBlockThreads;

class BlockSort {
public:
  BlockSort(LinalgEmitter &emit, Expr count, Expr keyMask)
      : emit(emit), count(count), keyMask(keyMask),
        passes(countBits(emit, keyMask).ceilDiv(kDigitBits)),
        // Each block reads the counts of all tiles, so there are about as many as each has keys.
        tileBits((countBits(emit, count) / 2 + 1).max(countBits(emit, count) - 9).max(kDigitBits)),
        tiles(count.ceilDiv(emit.index(1) << tileBits)), pairs(emit, count * 4),
        counts(emit, (passes + 1) * tiles * kRadix) {}

  Sorted sort(function_ref<Expr(Expr)> keyOf) {
    emitLaunch(emit, tiles, [&](Thread &thread) { start(thread, keyOf); });
    emit.loop(emit.index(0), passes, emit.index(1), [&](Expr pass) {
      emitLaunch(emit, tiles, [&](Thread &thread) { deal(thread, pass); });
    });
    Value all = pairs.toTensor();
    auto take = [&](int64_t word) -> Value {
      return emit.create<tensor::ExtractSliceOp>(all, (halfOf(passes) * 2 + word).fold(),
                                                 OpFoldResult(count), emit.index(2).fold());
    };
    return {take(0), take(1)};
  }

private:
  Expr halfOf(Expr pass) const { return pass % 2 * count; }
  Expr digitOf(Expr key, Expr pass) const {
    return ((key & keyMask) >> (pass * kDigitBits).min(64 - kDigitBits)) & (kRadix - 1);
  }
  Expr counterOf(Expr pass, Expr tile, Expr digit) const {
    return (pass * tiles + tile) * kRadix + digit;
  }
  Span tileOf(const Thread &thread) const {
    Expr begin = thread.block << tileBits;
    return {begin, (emit.index(1) << tileBits).min(count - begin)};
  }

  /// The alignment lets the two words leave as one store.
  void storePair(Expr place, Expr key, Expr position) const {
    Type word = emit.builder.getI64Type();
    emit.create<memref::StoreOp>(key.to(word), pairs.get(), place * 2).setAlignment(16);
    pairs.store(place * 2 + 1, position);
  }

  void start(Thread &thread, function_ref<Expr(Expr)> keyOf) const {
    Type word = emit.builder.getI64Type();
    List own = thread.share(kRadix, word);
    own.store(thread.number, emit.constant(word, 0));
    thread.waitForBlock();
    Span tile = tileOf(thread);
    thread.strideInBlock(tile.start, tile.end(), [&](Expr position) {
      Expr key = keyOf(position);
      storePair(position, key, position);
      emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::addi, emit.constant(word, 1),
                                       own.memory, digitOf(key, emit.index(0)));
    });
    thread.waitForBlock();
    emit.loop(emit.index(0), passes, emit.index(1), [&](Expr pass) {
      counts.store(counterOf(pass, thread.block, thread.number),
                   own[thread.number].when(pass.equals(0), 0));
    });
  }

  /// Where the first key of the thread's digit goes, of those in its block's tile.
  Expr findCursor(Thread &thread, Expr pass) const {
    auto addUp = [&](Expr first, Expr end) {
      return emit(loopWithLoadsAhead(
          emit, end - first, 8, emit.index(0), [&](Expr tile, ArrayRef<Expr> sum) {
            return Values{sum[0] + counts[counterOf(pass, first + tile, thread.number)]};
          })[0]);
    };
    Expr earlier = addUp(emit.index(0), thread.block);
    return earlier +
           scanBlock(emit, thread, thread.share(kBlockWarps), earlier + addUp(thread.block, tiles))
               .before;
  }

  void deal(Thread &thread, Expr pass) const {
    Type bits = emit.builder.getI32Type();
    // For each warp and digit, the lanes that hold it.
    List holders = thread.share(kBlockWarps * kRadix, bits), cursors = thread.share(kRadix);
    auto countHolders = [&](Expr warp, Expr digit, Expr lanes) {
      return emit.fold<math::CtPopOp>(holders[warp * kRadix + digit] & lanes);
    };
    Expr warp = thread.number / kWarpThreads, laneBit = emit.constant(bits, 1)
                                                        << thread.lane.to(bits);
    Span tile = tileOf(thread);
    auto dealSome = [&](Expr first, ArrayRef<Expr> cursor) {
      cursors.store(thread.number, cursor[0]);
      for (int64_t own : llvm::seq(kBlockWarps))
        holders.store(thread.number + own * kRadix, emit.constant(bits, 0));
      thread.waitForBlock();
      Expr hasKey = first + thread.number < tile.end();
      Expr from = (halfOf(pass) + (first + thread.number).min(count - 1)) * 2;
      Expr key = pairs[from], position = pairs[from + 1], digit = digitOf(key, pass);
      emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::ori, laneBit.when(hasKey, 0),
                                       holders.memory, warp * kRadix + digit);
      thread.waitForBlock();
      Expr all = emit.constant(bits, -1), rank = countHolders(warp, digit, laneBit - 1),
           dealt = emit.constant(bits, 0);
      for (int64_t other : llvm::seq(kBlockWarps)) {
        rank = rank + countHolders(emit.index(other), digit, all).when(warp > other, 0);
        dealt = dealt + countHolders(emit.index(other), thread.number, all);
      }
      Expr place = cursors[digit] + emit.toIndex(rank);
      emit.ifThen(hasKey, [&] { storePair(halfOf(pass + 1) + place, key, position); });
      emit.ifThen(hasKey & (pass + 1 < passes), [&] {
        counts.combine(arith::AtomicRMWKind::addi,
                       counterOf(pass + 1, place >> tileBits, digitOf(key, pass + 1)),
                       emit.index(1));
      });
      thread.waitForBlock();
      return Values{cursor[0] + emit.toIndex(dealt)};
    };
    emit.loop(tile.start, tile.end(), emit.index(kBlockThreads), findCursor(thread, pass),
              dealSome);
  }

  LinalgEmitter &emit;
  Expr count, keyMask, passes, tileBits, tiles;
  /// Each key beside its position, in two halves that take turns.
  Buffer pairs;
  Buffer counts;
};

} // namespace

Sorted GpuTarget::sort(LinalgEmitter &emit, Expr count, Expr keyMask,
                       function_ref<Expr(Expr)> keyOf) const {
  return BlockSort(emit, count, keyMask).sort(keyOf);
}

} // namespace mlir::jagged
