#include "Kernel.h"

namespace mlir::jagged {

Thread::Thread(Emitter &emit, gpu::LaunchOp launch)
    : number(emit(launch.getThreadIds().x)), lane(number % kWarpThreads),
      block(emit(launch.getBlockIds().x)), emit(emit), launch(launch) {}

Exprs Thread::stride(Expr size, ValueRange initial,
                     function_ref<Values(Expr, ArrayRef<Expr>)> body) const {
  Expr blocks = emit(gpu::LaunchOp(launch).getGridSize().x);
  return emit.loop(block * kBlockThreads + number, size, blocks * kBlockThreads, initial, body);
}

Expr Thread::shuffle(Expr value, gpu::ShuffleMode mode, int64_t distance) const {
  Type word = emit.builder.getI64Type();
  Expr shift = emit.constant(word, 32);
  auto shuffleHalf = [&](Expr half) {
    auto moved = emit.create<gpu::ShuffleOp>(half.to(emit.builder.getI32Type()), distance,
                                             kWarpThreads, mode);
    return emit.fold<arith::ExtUIOp>(word, moved.getShuffleResult());
  };
  Expr low = shuffleHalf(value.to(word));
  Expr high = shuffleHalf(emit.fold<arith::ShRUIOp>(value.to(word), shift));
  return (low | emit.fold<arith::ShLIOp>(high, shift)).to(value.getType());
}

Value Thread::share(int64_t size) {
  auto space = gpu::AddressSpaceAttr::get(launch.getContext(), gpu::AddressSpace::Workgroup);
  return launch.addWorkgroupAttribution(
      MemRefType::get(size, emit.builder.getIndexType(), MemRefLayoutAttrInterface(), space),
      emit.loc);
}

gpu::LaunchOp emitLaunch(Emitter &emit, Expr blocks, function_ref<void(Thread &)> body) {
  gpu::LaunchOp launch;
  emit.ifThen(blocks > 0, [&] {
    Expr one = emit.index(1);
    launch = emit.create<gpu::LaunchOp>(blocks, one, one, emit.index(kBlockThreads), one, one);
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

} // namespace mlir::jagged
