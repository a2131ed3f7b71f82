// The loops over one word of a mask, in vectors. Each loop stays, for the words that need it.

#include "Tasks.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

int64_t getBytes(Value buffer) {
  return getElementBytes(cast<MemRefType>(buffer.getType()).getElementType());
}

Expr isWholeWord(const RawBuffer &buffer) {
  return buffer.sizes[0].equals(kWordBits) & buffer.strides[0].equals(1);
}

void schedulePackBits(PackBitsOp op) {
  Value entries = op.getEntries();
  auto loop = cast<scf::ForOp>(expandLoop(op));
  OpBuilder builder(loop);
  Emitter emit(builder, loop.getLoc());
  RawBuffer source(emit, entries);
  bypass(emit, loop, isWholeWord(source), [&] {
    auto type = VectorType::get(kWordBits, emit.builder.getIntegerType(8 * getBytes(entries)));
    prefetchAhead(emit, source.address);
    Expr vector = emit(emit.create<LLVM::LoadOp>(type, toPointer(emit, source.address), 1));
    return Values{
        emit.toIndex(emit.create<LLVM::BitcastOp>(emit.builder.getI64Type(), vector.differs(0)))};
  });
}

/// How items are packed by a shuffle whose order a table gives for each group of bits.
struct Shuffle {
  explicit Shuffle(int64_t itemBytes)
      : items(std::min<int64_t>(8, 32 / itemBytes)), laneBytes(itemBytes < 4 ? 1 : 4),
        lanes(items * itemBytes / laneBytes) {}

  Value getTable(Emitter &emit, SymbolTable &symbols) const {
    std::string name = ("jagged_order_" + Twine(items) + "_" + Twine(lanes)).str(), order;
    if (!symbols.lookup(name)) {
      for (int64_t bits : llvm::seq(int64_t{1} << items)) {
        for (int64_t lane : llvm::seq(lanes))
          if ((bits >> (lane * items / lanes) & 1) != 0)
            order.push_back(static_cast<char>(lane));
        order.resize((bits + 1) * lanes);
      }
      OpBuilder outside(emit.builder.getContext());
      symbols.insert(LLVM::GlobalOp::create(
          outside, emit.loc, LLVM::LLVMArrayType::get(outside.getI8Type(), order.size()),
          /*isConstant=*/true, LLVM::Linkage::Private, name, outside.getStringAttr(order)));
    }
    return emit.create<LLVM::AddressOfOp>(LLVM::LLVMPointerType::get(emit.builder.getContext()),
                                          name);
  }

  /// LLVM makes one instruction of this.
  Value apply(Emitter &emit, Value vector, Value order) const {
    Values picked;
    for (int64_t lane : llvm::seq(lanes))
      picked.push_back(emit.create<LLVM::ExtractElementOp>(
          vector, emit.create<LLVM::ExtractElementOp>(
                      order, emit.constant(emit.builder.getI32Type(), lane))));
    return emit.create<vector::FromElementsOp>(vector.getType(), picked);
  }

  int64_t items, laneBytes, lanes;
};

void scheduleCompress(CompressOp op, SymbolTable &symbols) {
  Value from = op.getSource(), to = op.getDest();
  auto loop = cast<scf::ForOp>(expandLoop(op));
  OpBuilder builder(loop);
  Emitter emit(builder, loop.getLoc());
  int64_t bytes = getBytes(from);
  Shuffle shuffle(bytes);
  RawBuffer source(emit, from), target(emit, to);
  Expr count = emit(loop.getUpperBound()), bits = emit(loop.getInitArgs().front());
  // For a few bits it is cheaper to visit them, and to leave the other cache lines alone.
  Expr applies = isWholeWord(source) & (count + shuffle.items <= target.sizes[0]) & (count >= 6);
  bypass(emit, loop, applies, [&] {
    Type byte = emit.builder.getI8Type(), word = emit.builder.getI64Type();
    auto type = VectorType::get(shuffle.lanes, emit.builder.getIntegerType(8 * shuffle.laneBytes));
    Value table = shuffle.getTable(emit, symbols);
    Expr address = target.address;
    for (int64_t first = 0; first < kWordBits; first += shuffle.items) {
      Expr own = ((bits >> first) & ((1 << shuffle.items) - 1)).to(word);
      Value entry =
          emit.create<LLVM::GEPOp>(table.getType(), byte, table, Value(own * shuffle.lanes));
      Value order = emit.create<LLVM::LoadOp>(type.clone(byte), entry, 1);
      if (order.getType() != type)
        order = emit.create<arith::ExtUIOp>(type, order);
      if (first * bytes % kLineBytes == 0)
        for (Expr line : {source.address + first * bytes, address})
          prefetchAhead(emit, line);
      Value items =
          emit.create<LLVM::LoadOp>(type, toPointer(emit, source.address + first * bytes), 1);
      emit.create<LLVM::StoreOp>(shuffle.apply(emit, items, order), toPointer(emit, address), 1);
      address = address + emit.toIndex(emit.fold<math::CtPopOp>(own)) * bytes;
    }
    return Values{emit.index(0)};
  });
}

} // namespace

void scheduleMaskLoops(Operation *root, SymbolTable &symbols) {
  root->walk(schedulePackBits);
  root->walk([&](CompressOp op) { scheduleCompress(op, symbols); });
}

} // namespace mlir::jagged
