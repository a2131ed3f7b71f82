// Every comparison of this form of the network ascends, so those with missing blocks are left out.

#include "Network.h"

#include "jagged/Support/Bits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

Network::Network(Emitter &emit, IntegerType word, int64_t capacity, bool areDoubles)
    : lanes(512 * 2 / word.getWidth()), emit(emit), type(VectorType::get(lanes, word)),
      areDoubles(areDoubles),
      greatest(areDoubles ? llvm::bit_cast<int64_t>(2.0) : llvm::maxIntN(word.getWidth())),
      list(allocateOnStack(emit, capacity + lanes, word)) {}

Expr Network::operator[](Expr place) const {
  return emit(emit.create<memref::LoadOp>(list, place));
}
void Network::set(Expr place, Expr entry) const {
  emit.create<memref::StoreOp>(entry, list, place);
}

void Network::fillBlock(Expr place) const {
  emit.create<vector::StoreOp>(emit.constant(type, greatest), list, place);
}

void Network::start(Expr count) const { fillBlock((count.max(1) - 1) / lanes * lanes); }

void Network::sort(Expr count) const {
  Expr zero = emit.index(0), one = emit.index(1), blocks = count.ceilDiv(lanes);
  auto numbers = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> Attribute {
    return emit.builder.getIntegerAttr(type.getElementType(), lane);
  });
  auto sortParts = [&](Expr block, int64_t width) {
    // A load cannot take its lanes from overlapping stores until those are done, so a mask fills.
    Expr isUsed =
        emit(emit.create<arith::ConstantOp>(DenseElementsAttr::get(type, numbers))) <
        emit.create<vector::BroadcastOp>(type, (count - block * lanes).to(type.getElementType()))
            .getResult();
    Value entries = emit(load(block)).when(isUsed, emit.constant(type, greatest));
    for (int64_t size = 1; size < width; size *= 2)
      entries = mergeLanes(exchangeLanes(entries, 2 * size - 1), size / 2);
    store(block, shuffle(entries, emit.constant(type, greatest),
                         [&](int64_t n) { return n < width ? n : n + lanes; }));
  };
  // Half of a block takes a third of the work.
  emit.ifThen(
      count <= lanes / 2, [&] { sortParts(zero, lanes / 2); },
      [&] { emit.loop(zero, blocks, one, [&](Expr block) { sortParts(block, lanes); }); });
  auto mergePairs = [&](Expr size) {
    exchangeBlocks(blocks, size, /*isMirrored=*/true);
    sortBitonic(blocks, size);
    return size * 2;
  };
  emit.loopWhile(one, [&](Expr size) { return size < blocks; }, mergePairs);
}

Expr Network::findBound(Expr count, Expr some) const {
  Expr blocks = count.ceilDiv(lanes);
  fillBlock(count);
  auto takeColumns = [&](Expr first, ArrayRef<Expr> bound) {
    auto takeLeast = [&](Expr block, ArrayRef<Expr> least) {
      return Values{compare(least[0], load(block)).first};
    };
    return Values{
        compare(bound[0], emit.loop(first, blocks, some, load(first), takeLeast)[0]).second};
  };
  Value bounds =
      emit.loop(emit.index(0), some, emit.index(1), Value(emit.constant(type, 0)), takeColumns)[0];
  return emit.fold<vector::ReductionOp>(vector::CombiningKind::MAXSI, bounds);
}

Value Network::load(Expr block) const {
  return emit.create<vector::LoadOp>(type, list, block * lanes);
}
void Network::store(Expr block, Value entries) const {
  emit.create<vector::StoreOp>(entries, list, block * lanes);
}

Value Network::shuffle(Value first, Value second, function_ref<int64_t(int64_t)> pick) const {
  return emit.create<vector::ShuffleOp>(first, second, llvm::map_to_vector(llvm::seq(lanes), pick));
}

std::pair<Value, Value> Network::compare(Value first, Value second) const {
  if (!areDoubles)
    return {emit(first).min(second), emit(first).max(second)};
  auto words = cast<VectorType>(first.getType());
  Type reals = words.clone(emit.builder.getF64Type());
  Value left = emit.create<arith::BitcastOp>(reals, first);
  Value right = emit.create<arith::BitcastOp>(reals, second);
  // A choice would become a slow masked store, and `arith`'s minimum several comparisons.
  auto flags = LLVM::FastmathFlags::nnan | LLVM::FastmathFlags::nsz;
  return {
      emit.create<arith::BitcastOp>(words, emit.create<LLVM::MinNumOp>(reals, left, right, flags)),
      emit.create<arith::BitcastOp>(words, emit.create<LLVM::MaxNumOp>(reals, left, right, flags))};
}

Value Network::exchangeLanes(Value entries, int64_t flip) const {
  auto [low, high] =
      compare(entries, shuffle(entries, entries, [&](int64_t n) { return n ^ flip; }));
  return shuffle(low, high, [&](int64_t n) { return (n ^ flip) < n ? n + lanes : n; });
}

Value Network::mergeLanes(Value entries, int64_t distance) const {
  for (; distance > 0; distance /= 2)
    entries = exchangeLanes(entries, distance);
  return entries;
}

Value Network::mergeBlock(Value entries) const {
  int64_t upper = lanes / 2;
  auto half = [&](int64_t first) -> Value {
    return emit.create<vector::ShuffleOp>(entries, entries,
                                          llvm::to_vector(llvm::seq(first, first + upper)));
  };
  for (int64_t distance = upper; distance > 0; distance /= 2) {
    auto [low, high] = compare(half(0), half(upper));
    // A lane's number swaps its highest bit with that of the next stage, and at last turns back.
    entries = shuffle(low, high, [&, next = distance / 2](int64_t n) {
      if (next == 0)
        return n / 2 + n % 2 * upper;
      return (n >= upper) == ((n & next) != 0) ? n : n ^ upper ^ next;
    });
  }
  return entries;
}

void Network::exchangeBlocks(Expr blocks, Expr distance, bool isMirrored) const {
  auto mirror = [&](Value entries) {
    return isMirrored ? shuffle(entries, entries, [&](int64_t n) { return lanes - 1 - n; })
                      : entries;
  };
  emit.loopWhile(
      distance, [&](Expr upper) { return upper < blocks; },
      [&](Expr upper) {
        Expr lower = upper ^ (isMirrored ? distance * 2 - 1 : distance);
        auto [low, high] = compare(load(lower), mirror(load(upper)));
        store(lower, low);
        store(upper, mirror(high));
        return (upper + 1) | distance;
      });
}

void Network::exchangeFours(Expr blocks, Expr distance) const {
  auto exchange = [&](Expr second) {
    Exprs places = {second - distance, second, (second + distance).min(blocks),
                    (second + distance * 2).min(blocks)};
    Values entries = llvm::map_to_vector(places, [&](Expr block) { return load(block); });
    for (auto [lower, upper] : {std::pair(0, 2), {1, 3}, {0, 1}, {2, 3}})
      std::tie(entries[lower], entries[upper]) = compare(entries[lower], entries[upper]);
    for (auto [block, own] : llvm::zip_equal(places, entries))
      store(block, own);
    return (((second | (distance * 2)) + 1) & ~(distance * 2)) | distance;
  };
  emit.loopWhile(distance, [&](Expr second) { return second < blocks; }, exchange);
}

void Network::sortBitonic(Expr blocks, Expr size) const {
  Expr left = emit.loopWhile(
      size / 2, [](Expr distance) { return distance > 1; },
      [&](Expr distance) {
        fillBlock(blocks * lanes);
        exchangeFours(blocks, distance / 2);
        return distance / 4;
      });
  emit.ifThen(left > 0, [&] { exchangeBlocks(blocks, emit.index(1), /*isMirrored=*/false); });
  emit.loop(emit.index(0), blocks, emit.index(1),
            [&](Expr block) { store(block, mergeBlock(load(block))); });
}

void Network::mergeHalves(Expr half, Expr lower, Expr upper) const {
  Expr blocks = half / lanes;
  // The fill of the first half may reach into the second.
  Value seam = load(blocks);
  emit.loop(lower, half, emit.index(lanes), [&](Expr place) { fillBlock(place); });
  store(blocks, seam);
  emit.loop(half + upper, half * 2, emit.index(lanes), [&](Expr place) { fillBlock(place); });
  exchangeBlocks(blocks * 2, blocks, /*isMirrored=*/true);
  sortBitonic(blocks, blocks);
}

} // namespace mlir::jagged
