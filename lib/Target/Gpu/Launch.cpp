#include "Launch.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <map>

namespace mlir::jagged {

Value callNvvm(Emitter &emit, StringRef name, Type type, ValueRange operands) {
  StringAttr intrinsic = emit.builder.getStringAttr("llvm.nvvm." + name);
  if (type)
    return emit.create<LLVM::CallIntrinsicOp>(type, intrinsic, operands).getResult(0);
  emit.create<LLVM::CallIntrinsicOp>(intrinsic, operands);
  return nullptr;
}

Expr List::operator[](Expr position) const {
  return emit(emit.create<memref::LoadOp>(memory, position));
}

void List::store(Expr position, Value element) const {
  emit.create<memref::StoreOp>(element, memory, position);
}

Thread::Thread(Emitter &emit, gpu::LaunchOp launch)
    : number(emit(launch.getThreadIds().x)), lane(number % kWarpThreads),
      block(emit(launch.getBlockIds().x)), emit(emit), launch(launch) {}

Exprs Thread::stride(Expr size, ValueRange initial,
                     function_ref<Values(Expr, ArrayRef<Expr>)> body) const {
  Expr blocks = emit(gpu::LaunchOp(launch).getGridSize().x);
  return emit.loop(getGridNumber(), size, blocks * kBlockThreads, initial, body);
}

void Thread::strideInBlock(Expr begin, Expr end, function_ref<void(Expr)> body) const {
  emit.loop(begin + number, end, emit.index(kBlockThreads), body);
}

Expr Thread::shuffle(Value value, gpu::ShuffleMode mode, Expr distance) const {
  Type half = emit.builder.getI32Type(), word = emit.builder.getI64Type();
  auto move = [&](Expr part) {
    auto moved = emit.create<gpu::ShuffleOp>(part.to(half), distance.to(half),
                                             emit.constant(half, kWarpThreads), mode);
    return emit.fold<arith::ExtUIOp>(word, moved.getShuffleResult());
  };
  Expr bits = toBits(emit, value), moved = move(bits);
  if (bits.getType() == word)
    moved = moved | (move(bits >> 32) << 32);
  return emit(fromBits(emit, moved.to(bits.getType()), value.getType()));
}

Value Thread::share(ArrayRef<int64_t> shape, Type element) {
  auto space = gpu::AddressSpaceAttr::get(launch.getContext(), gpu::AddressSpace::Workgroup);
  return launch.addWorkgroupAttribution(
      MemRefType::get(shape, element, MemRefLayoutAttrInterface(), space), emit.loc);
}

List Thread::share(int64_t size, Type element) {
  return {emit, share(ArrayRef(size), element ? element : emit.builder.getIndexType())};
}

Value Thread::makeVariable(Type type) {
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPointToStart(&launch.getBody().front());
  return emit.create<LLVM::AllocaOp>(LLVM::LLVMPointerType::get(launch.getContext()), type,
                                     emit.constant(emit.builder.getI32Type(), 1));
}

void Thread::waitForWarp() const {
  callNvvm(emit, "bar.warp.sync", nullptr, emit.constant(emit.builder.getI32Type(), -1));
}

BlockSums scanBlock(Emitter &emit, const Thread &thread, const List &warpSums, Expr term) {
  auto fromBelow = [&](Expr value, int64_t distance) {
    return thread.shuffle(value, gpu::ShuffleMode::UP, emit.index(distance))
        .when(thread.lane >= distance, 0);
  };
  Expr upTo = term, warp = thread.number / kWarpThreads;
  for (int64_t distance = 1; distance < kWarpThreads; distance *= 2)
    upTo = addToSum(upTo, fromBelow(upTo, distance));
  emit.ifThen(thread.lane.equals(kWarpThreads - 1), [&] { warpSums.store(warp, upTo); });
  thread.waitForBlock();

  Expr total = emit.index(0), earlier = total;
  for (int64_t other : llvm::seq(kBlockWarps)) {
    earlier = total.when(warp.equals(other), earlier);
    total = addToSum(total, warpSums[emit.index(other)]);
  }
  // The next scan will overwrite the sums.
  thread.waitForBlock();
  return {addToSum(earlier, fromBelow(upTo, 1)), total};
}

gpu::LaunchOp emitLaunch(Emitter &emit, Expr blocks, function_ref<void(Thread &)> body,
                         int64_t threads) {
  gpu::LaunchOp launch;
  emit.ifThen(blocks > 0, [&] {
    Expr one = emit.index(1);
    launch = emit.create<gpu::LaunchOp>(blocks, one, one, emit.index(threads), one, one);
    OpBuilder::InsertionGuard guard(emit.builder);
    emit.builder.setInsertionPointToStart(&launch.getBody().front());
    Thread thread(emit, launch);
    body(thread);
    emit.create<gpu::TerminatorOp>();
  });
  return launch;
}

void emitForEach(Emitter &emit, Expr size, function_ref<void(Expr)> body) {
  // Many times what any GPU holds at once, so that the last wave of blocks is a small part.
  constexpr int64_t kMostBlocks = 32768;
  emitLaunch(emit, size.ceilDiv(kBlockThreads).min(kMostBlocks), [&](Thread &thread) {
    thread.stride(size, {}, [&](Expr position, ArrayRef<Expr>) {
      body(position);
      return Values();
    });
  });
}

/// Orders the ops of `block` by the number of loads, one after another, that each has to wait for.
static void issueLoadsFirst(Block &block) {
  DenseMap<Operation *, int> readyAfter;
  std::multimap<int, Operation *> order;
  for (Operation &op : block.without_terminator()) {
    int waits = 0;
    bool loads = false;
    op.walk([&](Operation *inner) {
      loads |= isa<memref::LoadOp, tensor::ExtractOp>(inner);
      for (Value operand : inner->getOperands())
        waits = std::max(waits, readyAfter.lookup(operand.getDefiningOp()));
    });
    readyAfter[&op] = waits + (loads ? 1 : 0);
    order.emplace(waits, &op);
  }
  for (Operation *op : llvm::make_second_range(order))
    op->moveBefore(block.getTerminator());
}

Values loopWithLoadsAhead(Emitter &emit, Expr count, int64_t steps, ValueRange initial,
                          function_ref<Values(Expr, ArrayRef<Expr>)> body) {
  Expr together = steps == 1 ? emit.index(0) : count & -steps;
  Exprs carried = emit.wrap(initial);
  if (together.getConstant() != 0) {
    Block *turns = nullptr;
    carried = emit.loop(emit.index(0), together, emit.index(steps), initial,
                        [&](Expr first, ArrayRef<Expr> before) {
                          turns = emit.builder.getBlock();
                          Exprs after(before);
                          for (int64_t step : llvm::seq(steps))
                            after = emit.wrap(body(first + step, after));
                          return toValues(after);
                        });
    issueLoadsFirst(*turns);
  }
  return toValues(emit.loop(together, count, emit.index(1), toValues(carried), body));
}

} // namespace mlir::jagged
