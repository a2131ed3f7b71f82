// What is left on the host once the loops are kernels: allocations, constants and single elements.

#include "Kernel.h"

#include "jagged/Conversion/Outline.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/ElementTypes.h"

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

/// Emits copies between the host and the device, each in a function of its own.
class Transfers {
public:
  Transfers(Emitter &emit, SymbolTable &symbols) : emit(emit), symbols(symbols) {}

  void replace(memref::LoadOp load) {
    emitBefore(load, "jagged_read", [&] {
      Value slot = emit.create<memref::AllocaOp>(MemRefType::get({}, load.getType()));
      copy(abi::kReadDevice, slot, addressOf(load.getMemref(), load.getIndices()));
      load.replaceAllUsesWith(emit.create<memref::LoadOp>(slot).getResult());
    });
    load.erase();
  }

  void replace(memref::StoreOp store) {
    emitBefore(store, "jagged_write", [&] {
      Value slot = emit.create<memref::AllocaOp>(MemRefType::get({}, store.getValue().getType()));
      emit.create<memref::StoreOp>(store.getValue(), slot);
      copy(abi::kWriteDevice, slot, addressOf(store.getMemref(), store.getIndices()));
    });
    store.erase();
  }

  void replace(memref::GetGlobalOp constant) {
    Value buffer = allocateOnDevice(emit, constant.getType(), {});
    constant.replaceAllUsesWith(buffer);
    emitBefore(constant, "jagged_upload", [&] {
      copy(abi::kWriteDevice, emit.builder.clone(*constant)->getResult(0),
           RawBuffer(emit, buffer).address);
    });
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

  /// Copies all of the buffer `host`, to or from the device.
  void copy(StringRef direction, Value host, Expr device) {
    auto type = cast<MemRefType>(host.getType());
    Expr bytes = emit.index(type.getNumElements() * getElementBytes(type.getElementType()));
    callRuntime(emit, symbols, direction, {}, Values{RawBuffer(emit, host).address, device, bytes});
  }

  Emitter &emit;
  SymbolTable &symbols;
};

} // namespace

void moveBuffersToDevice(FunctionOpInterface function, SymbolTable &symbols) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::LoadOp, memref::StoreOp, memref::GetGlobalOp>(op))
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
        .Case<memref::LoadOp, memref::StoreOp, memref::GetGlobalOp>(
            [&](auto access) { Transfers(emit, symbols).replace(access); });
  }
}

} // namespace mlir::jagged
