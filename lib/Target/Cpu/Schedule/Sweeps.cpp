#include "Sweeps.h"

#include "Tasks.h"

#include "jagged/Support/Bits.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {

VectorType Sweeps::getVectorType(Emitter &emit) const {
  return VectorType::get(vectorBytes / 4, emit.builder.getI32Type());
}

void Sweeps::prefetch(Emitter &emit, Expr address, bool isBlended) const {
  // With AVX-512, LLVM makes a masked load of a load and a blend.
  if (prefetches || (isBlended && vectorBytes == 64))
    prefetchAhead(emit, address);
}

/// Upstream's deallocation refuses a function that has a fence of its own.
void Sweeps::fence(Emitter &caller, Expr streams) {
  auto body = [](Emitter &emit, ArrayRef<Expr>) {
    emit.create<LLVM::FenceOp>(LLVM::AtomicOrdering::seq_cst);
  };
  caller.ifThen(streams, [&] { call(caller, "jagged_fence", {}, body); });
}

void Sweeps::call(Emitter &emit, const Twine &name, ValueRange arguments, Body body) {
  func::FuncOp &function = functions[name.str()];
  if (!function) {
    function = func::FuncOp::create(emit.loc, name.str(),
                                    emit.builder.getFunctionType(arguments.getTypes(), {}));
    function.setPrivate();
    function.setNoInline(true);
    symbols.insert(function);
    auto builder = OpBuilder::atBlockEnd(function.addEntryBlock());
    Emitter inside(builder, emit.loc);
    body(inside, inside.wrap(function.getArguments()));
    inside.create<func::ReturnOp>();
  }
  emit.create<func::CallOp>(function, arguments);
}

void Sweeps::emitVectors(Emitter &emit, Expr target, Expr bytes, Expr streams,
                         function_ref<Value(Expr)> vectorAt) const {
  auto store = [&](Expr offset, int64_t alignment, bool isStreamed) {
    emit.create<LLVM::StoreOp>(vectorAt(offset), toPointer(emit, target + offset), alignment,
                               /*isVolatile=*/false, isStreamed);
  };
  Expr head = (emit.index(0) - target) & (vectorBytes - 1);
  Expr tail = head + ((bytes - head) & -vectorBytes);
  constexpr int64_t kBlockBytes = 128;
  auto storeAligned = [&](bool isStreamed) {
    Expr rest = head + ((bytes - head) & -kBlockBytes);
    emit.loop(head, rest, emit.index(kBlockBytes), [&](Expr block) {
      // An ordinary store waits for its line to be read.
      for (int64_t offset = 0; !isStreamed && offset < kBlockBytes; offset += kLineBytes)
        prefetch(emit, target + block + offset);
      for (int64_t offset = 0; offset < kBlockBytes; offset += vectorBytes)
        store(block + offset, vectorBytes, isStreamed);
    });
    emit.loop(rest, tail, emit.index(vectorBytes),
              [&](Expr offset) { store(offset, vectorBytes, isStreamed); });
  };
  // A line that is partly streamed and partly cached costs as much as dozens of whole ones.
  constexpr int64_t kLeastRaggedBytes = 8192;
  streams = streams & (((target | bytes) % kLineBytes).equals(0) | (bytes >= kLeastRaggedBytes));
  emit.ifThen(head.differs(0), [&] { store(emit.index(0), 1, false); });
  emit.ifThen(streams, [&] { storeAligned(true); }, [&] { storeAligned(false); });
  emit.ifThen(tail.differs(bytes), [&] { store(bytes - vectorBytes, 1, false); });
}

void Sweeps::copy(Emitter &caller, Expr target, Expr source, Expr bytes, Expr streams) {
  auto body = [&](Emitter &emit, ArrayRef<Expr> arguments) {
    Expr to = arguments[0], from = arguments[1], size = arguments[2];
    auto load = [&](Expr offset) {
      return emit.create<LLVM::LoadOp>(getVectorType(emit), toPointer(emit, from + offset), 1);
    };
    emit.ifThen(
        size >= vectorBytes, [&] { emitVectors(emit, to, size, arguments[3], load); },
        [&] {
          emit.create<LLVM::MemcpyOp>(toPointer(emit, to), toPointer(emit, from),
                                      size.to(emit.builder.getI64Type()), /*isVolatile=*/false);
        });
  };
  call(caller, "jagged_copy", Values{target, source, bytes, streams}, body);
}

void Sweeps::fill(Emitter &caller, Expr target, Value bits, Expr bytes, Expr streams) {
  int64_t elementBytes = bits.getType().getIntOrFloatBitWidth() / 8;
  auto body = [&](Emitter &emit, ArrayRef<Expr> arguments) {
    Expr to = arguments[0], element = arguments[1], size = arguments[2];
    Value vector = repeatBits(emit, element, getVectorType(emit));
    emit.ifThen(
        size >= vectorBytes,
        [&] { emitVectors(emit, to, size, arguments[3], [&](Expr) { return vector; }); },
        [&] {
          for (int64_t part = vectorBytes / 2; part >= elementBytes; part /= 2)
            emit.ifThen((size & part).differs(0), [&] {
              auto type = VectorType::get(part, emit.builder.getI8Type());
              emit.create<LLVM::StoreOp>(repeatBits(emit, element, type),
                                         toPointer(emit, to + (size & (part - 1))), 1);
            });
        });
  };
  call(caller, "jagged_fill_" + Twine(elementBytes), Values{target, bits, bytes, streams}, body);
}

void Sweeps::gather(Emitter &caller, Expr target, Value addresses, Expr count, Expr bytes,
                    int64_t unitBytes, Expr isFar) {
  auto body = [&](Emitter &emit, ArrayRef<Expr> arguments) {
    Expr to = arguments[0], list = arguments[1], runs = arguments[2], size = arguments[3];
    Type word = emit.builder.getI64Type();
    auto addressOf = [&](Expr entry) {
      return emit.toIndex(emit.create<LLVM::LoadOp>(
          word, emit.create<LLVM::GEPOp>(list.getType(), word, list, Values{entry.to(word)})));
    };
    // Moves of `width` bytes, at each of `places`, cover a run.
    auto copyOne = [&](Expr entry, Expr step, int64_t width, ArrayRef<Expr> places) {
      auto type = VectorType::get(width, emit.builder.getI8Type());
      Expr from = addressOf(entry);
      for (Expr place : places)
        emit.create<LLVM::StoreOp>(
            emit.create<LLVM::LoadOp>(type, toPointer(emit, from + place), 1),
            toPointer(emit, to + entry * step + place), 1);
    };
    auto copyAll = [&](int64_t width, ArrayRef<Expr> places) {
      emit.loop(emit.index(0), runs, emit.index(1), [&](Expr entry) {
        Expr ahead = addressOf(entry + kGatherAhead);
        prefetchLine(emit, ahead);
        if (places.size() > 1)
          prefetchLine(emit, ahead + size - 1);
        copyOne(entry, size, width, places);
      });
    };
    // Here the loop itself would be most of the work. The last group overlaps the one before.
    auto copyInGroups = [&](int64_t width) {
      emit.loop(emit.index(0), runs, emit.index(kGatherGroup), [&](Expr entry) {
        Expr first = entry.min(runs - kGatherGroup);
        for (int64_t number : llvm::seq(kGatherGroup))
          copyOne(first + number, emit.index(width), width, emit.index(0));
      });
    };
    // A run of up to 16 bytes that is a power of two takes one move, and any other takes two.
    constexpr int64_t kMostInOneMove = 16;
    Expr zero = emit.index(0);
    for (int64_t width = unitBytes; width < kMostGatheredBytes; width *= 2) {
      if (width <= kMostInOneMove)
        emit.ifThen(size.equals(width), [&] {
          emit.ifThen(arguments[4], [&] { copyAll(width, zero); }, [&] { copyInGroups(width); });
        });
      int64_t most = 2 * width <= kMostInOneMove ? 2 * width - unitBytes : 2 * width;
      if (most > width)
        emit.ifThen((size > width) & (size <= most), [&] { copyAll(width, {zero, size - width}); });
    }
  };
  call(caller, "jagged_gather_" + Twine(unitBytes), Values{target, addresses, count, bytes, isFar},
       body);
}

} // namespace mlir::jagged
