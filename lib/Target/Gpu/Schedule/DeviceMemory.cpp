// What is left on the host once the loops are kernels: allocations, constants and single elements.

#include "Kernel.h"

#include "Target/Common/DataLoops.h"
#include "Target/Common/Outline.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

namespace abi = ::jagged::abi;

ValueRange callRuntime(Emitter &emit, SymbolTable &symbols, StringRef name, TypeRange results,
                       ValueRange arguments) {
  if (!symbols.lookup(name)) {
    auto function = func::FuncOp::create(
        emit.loc, name, emit.builder.getFunctionType(arguments.getTypes(), results));
    function.setPrivate();
    symbols.insert(function);
  }
  return emit.create<func::CallOp>(name, results, arguments).getResults();
}

namespace {

Value allocateOnDevice(Emitter &emit, MemRefType type, ValueRange sizes) {
  return emit.create<gpu::AllocOp>(type, /*asyncToken=*/Type(), ValueRange(), sizes, ValueRange())
      .getMemref();
}

/// Loads by the host, one right after another, that share one wait for the device.
using Read = SmallVector<Operation *>;

bool mayWriteDevice(Operation *op) {
  return containsOp(op, [](Operation *inner) {
    return !inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !isMemoryEffectFree(inner) &&
           !isFaultReport(inner) && !isa<memref::LoadOp, memref::AllocOp, memref::DeallocOp>(inner);
  });
}

/// Moves `load` up into `read`, unless its address needs a value that is read there or later.
/// `since` holds the ops from the start of `read` on. No load relies on a fault report before it.
bool join(Read &read, Operation *load, DenseSet<Operation *> &since) {
  BackwardSliceOptions options([&](Operation *op) { return op == load || since.contains(op); });
  options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  SetVector<Operation *> address;
  if (failed(getBackwardSlice(load, &address, options)) ||
      !llvm::all_of(address, isMemoryEffectFree))
    return false;
  for (Operation *op : address) {
    op->moveBefore(read.front());
    since.erase(op);
  }
  load->moveAfter(read.back());
  read.push_back(load);
  return true;
}

void gatherReads(Block &block, SmallVectorImpl<Read> &reads) {
  DenseSet<Operation *> since;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<memref::LoadOp>(op)) {
      if (since.empty() || !join(reads.back(), &op, since)) {
        reads.push_back({&op});
        since.clear();
      }
      since.insert(&op);
    } else if (!since.empty()) {
      mayWriteDevice(&op) ? since.clear() : (void)since.insert(&op);
    }
  }
}

/// Whether `buffer` or a view of it goes anywhere but into loads and kernels.
bool mayLeave(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>() ||
           llvm::any_of(user->getResults(),
                        [](Value result) {
                          return isa<BaseMemRefType>(result.getType()) && mayLeave(result);
                        }) ||
           (user->getNumRegions() > 0 && user->getNumResults() > 0);
  });
}

/// Emits copies between the host and the device, each in a function of its own.
class Transfers {
public:
  Transfers(Emitter &emit, SymbolTable &symbols) : emit(emit), symbols(symbols) {}

  /// Asks for all the values, and then waits once.
  void replace(ArrayRef<Operation *> loads) {
    // They come back in memory: upstream takes a call's scalar result for a view of its operands,
    // and would free those after a `return` that uses it.
    auto entry = OpBuilder::atBlockBegin(&loads[0]->getParentOfType<func::FuncOp>().front());
    Values slots = llvm::map_to_vector(loads, [&](Operation *load) -> Value {
      return memref::AllocaOp::create(entry, emit.loc,
                                      MemRefType::get({}, load->getResult(0).getType()));
    });
    emitBefore(loads[0], "jagged_read", [&] {
      for (auto [op, slot] : llvm::zip_equal(loads, slots)) {
        auto load = cast<memref::LoadOp>(op);
        copy(abi::kReadDevice, slot, addressOf(load.getMemref(), load.getIndices()));
      }
      callRuntime(emit, symbols, abi::kWaitForDevice, {}, {});
    });
    for (auto [load, slot] : llvm::zip_equal(loads, slots))
      load->setOperands(slot);
  }

  void replace(memref::StoreOp store) {
    emitBefore(store, "jagged_write", [&] {
      Value slot = emit.create<memref::AllocaOp>(MemRefType::get({}, store.getValue().getType()));
      emit.create<memref::StoreOp>(store.getValue(), slot);
      copy(abi::kWriteDevice, slot, addressOf(store.getMemref(), store.getIndices()));
    });
    store.erase();
  }

  /// The copy on the device stays there. A result gets one of its own, which its owner may write.
  void replace(memref::GetGlobalOp constant, bool mayBeResult) {
    MemRefType type = constant.getType();
    Value host = emit.builder.clone(*constant)->getResult(0), buffer;
    if (mayBeResult) {
      buffer = allocateOnDevice(emit, type, {});
      emitBefore(constant, "jagged_upload",
                 [&] { copy(abi::kWriteDevice, host, RawBuffer(emit, buffer).address); });
    } else {
      Values range = {RawBuffer(emit, host).address, countBytes(type)};
      Expr address =
          emit(callRuntime(emit, symbols, abi::kGetConstant, range[0].getType(), range)[0]);
      buffer = viewAddress(emit, address, type);
    }
    constant.replaceAllUsesWith(buffer);
    constant.erase();
  }

private:
  void emitBefore(Operation *op, StringRef name, function_ref<void()> body) {
    Operation *first = emit.index(0).getDefiningOp();
    body();
    auto emitted = llvm::make_range(first->getIterator(), op->getIterator());
    outline(llvm::to_vector(llvm::make_pointer_range(emitted)), name, symbols);
  }

  Expr addressOf(Value buffer, ValueRange indices) {
    RawBuffer raw(emit, buffer);
    int64_t bytes = getElementBytes(cast<MemRefType>(buffer.getType()).getElementType());
    for (auto [index, stride] : llvm::zip_equal(indices, raw.strides))
      raw.address = raw.address + stride * index * bytes;
    return raw.address;
  }

  Expr countBytes(MemRefType type) {
    return emit.index(type.getNumElements() * getElementBytes(type.getElementType()));
  }

  /// Copies all of the buffer `host`, to or from the device.
  void copy(StringRef direction, Value host, Expr device) {
    Expr bytes = countBytes(cast<MemRefType>(host.getType()));
    callRuntime(emit, symbols, direction, {}, Values{RawBuffer(emit, host).address, device, bytes});
  }

  Emitter &emit;
  SymbolTable &symbols;
};

} // namespace

void moveBuffersToDevice(FunctionOpInterface function, SymbolTable &symbols) {
  SmallVector<Read> reads;
  function.walk([&](Block *block) { gatherReads(*block, reads); });
  for (const Read &read : reads) {
    OpBuilder builder(read.front());
    Emitter emit(builder, read.front()->getLoc());
    Transfers(emit, symbols).replace(read);
  }

  DenseSet<Operation *> returned;
  function.walk([&](memref::GetGlobalOp constant) {
    if (mayLeave(constant))
      returned.insert(constant);
  });
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::StoreOp, memref::GetGlobalOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    OpBuilder builder(op);
    Emitter emit(builder, op->getLoc());
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](memref::AllocOp alloc) {
          alloc.replaceAllUsesWith(
              allocateOnDevice(emit, alloc.getType(), alloc.getDynamicSizes()));
          alloc.erase();
        })
        .Case([&](memref::StoreOp store) { Transfers(emit, symbols).replace(store); })
        .Case([&](memref::GetGlobalOp constant) {
          Transfers(emit, symbols).replace(constant, returned.contains(constant));
        });
  }
}

} // namespace mlir::jagged
