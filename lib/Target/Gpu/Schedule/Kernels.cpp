// Makes a kernel of each launch.

#include "Kernel.h"

#include "Target/Common/Outline.h"
#include "jagged/Runtime/Abi.h"

#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::jagged {

namespace {

namespace abi = ::jagged::abi;

/// The first thread with a fault claims the status buffer and fills it, so nothing has to wait.
void reportToBuffer(Operation *report, Expr status, Emitter &emit) {
  Type word = emit.builder.getI64Type();
  auto wordAt = [&](int64_t position) {
    return toPointer(emit, status + 8 * position, kGlobalAddressSpace);
  };
  Value wasClaimed =
      emit.create<LLVM::AtomicRMWOp>(LLVM::AtomicBinOp::xchg, wordAt(abi::kFaultWords),
                                     emit.constant(word, 1), LLVM::AtomicOrdering::monotonic);
  emit.ifThen(emit(wasClaimed).equals(0), [&] {
    for (OpOperand &number : report->getOpOperands())
      emit.create<LLVM::StoreOp>(emit(number.get()).to(word), wordAt(number.getOperandNumber()));
  });
  if (isAbandonment(report))
    emit.create<NVVM::Exit>();
  report->erase();
}

/// Upstream would make calls of NVIDIA's math library of these, which are instructions.
void callIntrinsic(Operation *op) {
  if (!isa<math::AbsFOp, math::CeilOp, math::CopySignOp, math::FloorOp, math::FmaOp, math::RoundOp,
           math::RoundEvenOp, math::SqrtOp, math::TruncOp, arith::MaxNumFOp, arith::MinNumFOp>(
          op) ||
      !isa<FloatType>(op->getResult(0).getType()))
    return;
  StringRef name = isa<math::AbsFOp>(op) ? "fabs" : op->getName().stripDialect();
  name.consume_back("f");
  IRRewriter rewriter(op);
  rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
      op, op->getResult(0).getType(), rewriter.getStringAttr("llvm." + name), op->getOperands());
}

/// PTX has parameters of only the usual widths.
Value widenIfOdd(Emitter &emit, gpu::LaunchOp launch, Value capture) {
  auto type = dyn_cast<IntegerType>(capture.getType());
  if (!type || llvm::isPowerOf2_32(type.getWidth()))
    return capture;
  emit.builder.setInsertionPoint(launch);
  Expr bits = toBits(emit, capture);
  emit.builder.setInsertionPointToStart(&launch.getBody().front());
  Value narrow = emit.create<arith::TruncIOp>(emit.builder.getIntegerType(type.getWidth()), bits);
  return emit.create<UnrealizedConversionCastOp>(type, narrow).getResult(0);
}

/// How many blocks must fit on a multiprocessor, which limits the registers of a thread: 8 fill it,
/// and leave 32. Left to itself, ptxas spills so as to fit in one more block.
int countResidentBlocks(gpu::LaunchOp launch, size_t operands, size_t reports) {
  if (auto registers = launch->getAttrOfType<IntegerAttr>(kRegistersAttrName)) {
    // Registers come in steps of 8, and each quarter of a multiprocessor has its own.
    int64_t warps = 512 / llvm::alignToPowerOf2(registers.getInt(), 8) * 4;
    int64_t each =
        getConstantIntValue(launch.getBlockSizeX()).value_or(kBlockThreads) / kWarpThreads;
    // More blocks than an H100 has shared memory for would only cost registers.
    int64_t sharedBytes = 1 << 10;
    for (Value memory : launch.getWorkgroupAttributions()) {
      auto type = cast<MemRefType>(memory.getType());
      sharedBytes += type.getNumElements() * getElementBytes(type.getElementType());
    }
    return static_cast<int>(
        std::clamp<int64_t>(std::min(warps / each, (228 << 10) / sharedBytes), 1, 16));
  }
  // Each report of a fault keeps some numbers in registers.
  constexpr size_t kFewOperands = 18, kFewReports = 8;
  auto wanted = launch->getAttrOfType<IntegerAttr>(kResidentBlocksAttrName);
  int blocks = wanted ? static_cast<int>(wanted.getInt()) : reports <= kFewReports ? 4 : 3;
  return operands <= kFewOperands ? blocks : std::min(blocks, 4);
}

class Kernels {
public:
  Kernels(ModuleOp host, SymbolTable &symbols) : builder(host.getContext()), symbols(symbols) {
    module = gpu::GPUModuleOp::create(builder, host.getLoc(), "jagged_kernels");
    symbols.insert(module);
    // By default an i64 is aligned to 4 bytes, and so is loaded and stored in two halves.
    module->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(), builder.getStringAttr("e-i64:64"));
    host->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), builder.getUnitAttr());
  }

  void add(gpu::LaunchOp launch) {
    Emitter emit(builder, launch.getLoc());
    divideOnHost(launch);
    launch.walk(callIntrinsic);
    SmallVector<Operation *> reports, host;
    launch.walk([&](Operation *op) {
      if (isFaultReport(op) || isAbandonment(op))
        reports.push_back(op);
    });
    bool hasAssertions = llvm::any_of(reports, isAbandonment);
    builder.setInsertionPoint(launch);
    if (!reports.empty())
      host.push_back(
          callRuntime(emit, symbols, abi::kGetStatusBuffer, builder.getIndexType(), {})[0]
              .getDefiningOp());
    for (Operation *report : reports) {
      builder.setInsertionPoint(report);
      reportToBuffer(report, emit(host.front()->getResult(0)), emit);
    }

    replaceCaptures(launch.getBody(),
                    [&](Value capture) { return widenIfOdd(emit, launch, capture); });
    SmallVector<Value> operands;
    gpu::GPUFuncOp kernel =
        outlineKernelFunc(launch, "jagged_kernel_" + std::to_string(count++), operands);
    kernel->setAttr("nvvm.minctasm", builder.getI32IntegerAttr(countResidentBlocks(
                                         launch, operands.size(), reports.size())));
    // LLVM loads shared memory in vectors, and would not tell PTX of the alignment that they need.
    for (unsigned number : llvm::seq(kernel.getNumWorkgroupAttributions()))
      kernel.setWorkgroupAttributionAttr(number, LLVM::LLVMDialect::getAlignAttrName(),
                                         builder.getI64IntegerAttr(kVectorBytes));
    module.getBody()->push_back(kernel);
    builder.setInsertionPoint(launch);
    host.push_back(emit.create<gpu::LaunchFuncOp>(kernel, launch.getGridSizeOperandValues(),
                                                  launch.getBlockSizeOperandValues(),
                                                  /*dynamicSharedMemorySize=*/Value(), operands));
    // Later kernels may rely on what has been asserted.
    if (hasAssertions) {
      callRuntime(emit, symbols, abi::kWaitForDevice, {}, {});
      host.push_back(launch->getPrevNode());
    }
    launch.erase();
    outline(host, "jagged_launch", symbols);
  }

private:
  OpBuilder builder;
  SymbolTable &symbols;
  gpu::GPUModuleOp module;
  unsigned count = 0;
};

} // namespace

void outlineKernels(ModuleOp module, SymbolTable &symbols) {
  SmallVector<gpu::LaunchOp> launches;
  module.walk([&](gpu::LaunchOp launch) { launches.push_back(launch); });
  if (launches.empty())
    return;
  Kernels kernels(module, symbols);
  for (gpu::LaunchOp launch : launches)
    kernels.add(launch);
}

} // namespace mlir::jagged
