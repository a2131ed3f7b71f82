// Each pass counts one digit in every chunk, scans the counts, and lets every chunk deal its keys
// out. A chunk is a task.

#include "Sort.h"

#include "Buffer.h"
#include "Parallel.h"
#include "Scan.h"

#include "jagged/Lowering/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::jagged {
namespace {

class RadixSort {
public:
  RadixSort(LinalgEmitter &emit, Expr count)
      : emit(emit), count(count), one(emit.index(1)),
        // On a CPU, the lines that 2,048 digits write to still fit the second-level cache.
        digitBits((countBits(emit, count) - 2).clamp(4, 11)), radix(one << digitBits),
        chunk(count.ceilDiv(64).max(65536)), chunks(count.ceilDiv(chunk)), keys(emit, count * 2),
        order(emit, count * 2), cursors(emit, chunks * radix) {}

  /// Stores the keys, and gives the bits in which they may differ.
  Expr start(function_ref<Expr(Expr)> keyOf) {
    auto put = [&](Expr position) {
      Expr key = keyOf(position);
      keys.store(position, key);
      order.store(position, position);
      return key;
    };
    // The bits that some key has, and those that some key lacks.
    Buffer seen(emit, emit.index(2));
    Expr zero = emit.index(0);
    seen.store(zero, zero);
    seen.store(one, zero);
    forEachChunk(emit, count, chunk, [&](Expr, Span part) {
      Exprs bits = emit.loop(part.start, part.end(), one, Values{zero, zero},
                             [&](Expr position, ArrayRef<Expr> carried) {
                               Expr key = put(position);
                               return Values{carried[0] | key, carried[1] | ~key};
                             });
      seen.combine(arith::AtomicRMWKind::ori, zero, bits[0]);
      seen.combine(arith::AtomicRMWKind::ori, one, bits[1]);
    });
    return seen[0] & seen[1];
  }

  Sorted sortBy(Expr bits) {
    auto pass = [&](ArrayRef<Expr> state) {
      Expr shift = state[0].lowestBit();
      Expr mask = (state[0] >> shift) & (radix - 1);
      emitPass(state[1], shift, mask);
      return Values{state[0] ^ (mask << shift), count - state[1]};
    };
    Expr half = emit.loopWhile(
        {bits, emit.index(0)}, [](ArrayRef<Expr> state) { return state[0].differs(0); }, pass)[1];
    return {emit.slice(keys.toTensor(), {half, count}),
            emit.slice(order.toTensor(), {half, count})};
  }

private:
  /// A task's cursors lie together.
  Expr cursorOf(Expr number, Expr digit) const { return number * radix + digit; }

  /// Moves all from the half that starts at `from` to the other.
  void emitPass(Expr from, Expr shift, Expr mask) {
    auto visit = [&](function_ref<Expr(Expr, Expr)> firstCursor,
                     function_ref<void(Expr, Expr, Expr)> body) {
      forEachChunk(emit, count, chunk, [&](Expr number, Span part) {
        emit.loop(emit.index(0), radix, one, [&](Expr digit) {
          cursors.store(cursorOf(number, digit), firstCursor(number, digit));
        });
        emit.loop(from + part.start, from + part.end(), one, [&](Expr position) {
          Expr key = keys[position], cursor = cursorOf(number, (key >> shift) & mask);
          Expr place = cursors[cursor];
          cursors.store(cursor, place + 1);
          body(position, key, place);
        });
      });
    };
    visit([&](Expr, Expr) { return emit.index(0); }, [](Expr, Expr, Expr) {});
    Buffer starts(emit, emitShortScan(emit, chunks * radix, [&](Expr term) {
                    return cursors[cursorOf(term % chunks, term / chunks)];
                  }));
    visit([&](Expr number, Expr digit) { return count - from + starts[digit * chunks + number]; },
          [&](Expr position, Expr key, Expr place) {
            // The hardware does not follow so many streams.
            for (const Buffer &list : {keys, order})
              list.prefetch(place + 8);
            keys.store(place, key);
            order.store(place, order[position]);
          });
  }

  LinalgEmitter &emit;
  Expr count, one, digitBits, radix, chunk, chunks;
  /// Both have two halves, which take turns.
  Buffer keys, order;
  Buffer cursors;
};

} // namespace

Expr countBits(LinalgEmitter &emit, Expr number) {
  Expr zeros = emit.fold<math::CountLeadingZerosOp>(number.to(emit.builder.getI64Type()));
  return emit.index(64) - emit.toIndex(zeros);
}

Sorted Target::sort(LinalgEmitter &emit, Expr count, Expr keyMask,
                    function_ref<Expr(Expr)> keyOf) const {
  RadixSort sort(emit, count);
  return sort.sortBy(sort.start(keyOf) & keyMask);
}

Sorted emitSort(LinalgEmitter &emit, Expr count, Expr keyBits, function_ref<Expr(Expr)> keyOf) {
  Expr low = (emit.index(-1) >> (emit.index(64) - keyBits.clamp(1, 64))).when(keyBits > 0, 0);
  return emit.target.sort(emit, count, low, keyOf);
}

} // namespace mlir::jagged
