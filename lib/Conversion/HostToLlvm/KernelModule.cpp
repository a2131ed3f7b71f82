// Names the chip that the kernels are for, and lets the output of the pipeline link as it is.

#include "RuntimeCalls.h"

#include "jagged/Conversion/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Parser/Parser.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDATTACHCHIPPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

/// Each chip with the first PTX version that knows it. With an earlier one, LLVM aborts.
constexpr std::array<std::pair<StringLiteral, int>, 13> kChips = {{{"sm_75", 63},
                                                                   {"sm_80", 70},
                                                                   {"sm_86", 71},
                                                                   {"sm_87", 74},
                                                                   {"sm_89", 78},
                                                                   {"sm_90", 78},
                                                                   {"sm_90a", 80},
                                                                   {"sm_100", 86},
                                                                   {"sm_100a", 86},
                                                                   {"sm_103", 88},
                                                                   {"sm_110", 90},
                                                                   {"sm_120", 87},
                                                                   {"sm_121", 88}}};

/// What `mlir-translate` calls for a `gpu.binary` and a launch. The runtime loads the image when it
/// is first used, and has the stream.
constexpr StringLiteral kLaunchers = R"(
llvm.mlir.global internal @jagged_image() : !llvm.ptr
llvm.func @jaggedRuntimeLaunch(!llvm.ptr, !llvm.ptr, i64, i64, !llvm.ptr)
llvm.func internal @mgpuModuleLoad(%image: !llvm.ptr, %bytes: i64) -> !llvm.ptr {
  %kept = llvm.mlir.addressof @jagged_image : !llvm.ptr
  llvm.store %image, %kept : !llvm.ptr, !llvm.ptr
  llvm.return %image : !llvm.ptr
}
llvm.func internal @mgpuModuleLoadJIT(%image: !llvm.ptr, %level: i32) -> !llvm.ptr {
  %kept = llvm.mlir.addressof @jagged_image : !llvm.ptr
  llvm.store %image, %kept : !llvm.ptr, !llvm.ptr
  llvm.return %image : !llvm.ptr
}
llvm.func internal @mgpuModuleGetFunction(%module: !llvm.ptr, %name: !llvm.ptr) -> !llvm.ptr {
  llvm.return %name : !llvm.ptr
}
llvm.func internal @mgpuLaunchKernel(%name: !llvm.ptr, %blocks: i64, %by: i64, %bz: i64,
    %threads: i64, %ty: i64, %tz: i64, %shared: i32, %stream: !llvm.ptr, %parameters: !llvm.ptr,
    %extra: !llvm.ptr, %count: i64) {
  %kept = llvm.mlir.addressof @jagged_image : !llvm.ptr
  %image = llvm.load %kept : !llvm.ptr -> !llvm.ptr
  llvm.call @jaggedRuntimeLaunch(%image, %name, %blocks, %threads, %parameters)
      : (!llvm.ptr, !llvm.ptr, i64, i64, !llvm.ptr) -> ()
  llvm.return
}
llvm.func internal @mgpuStreamCreate() -> !llvm.ptr {
  %none = llvm.mlir.zero : !llvm.ptr
  llvm.return %none : !llvm.ptr
}
llvm.func internal @mgpuStreamSynchronize(%stream: !llvm.ptr) { llvm.return }
llvm.func internal @mgpuStreamDestroy(%stream: !llvm.ptr) { llvm.return }
llvm.func internal @mgpuModuleUnload(%module: !llvm.ptr) { llvm.return }
)";

/// Turing copies to shared memory only through registers, and lacks our shape of `mma`.
WalkResult adaptToTuring(LLVM::CallIntrinsicOp call) {
  StringRef name = call.getIntrin();
  if (name.starts_with("llvm.nvvm.mma."))
    return emitError(call.getLoc(),
                     "a product of 16-bit floats needs the chip sm_80 or a later one");
  if (!name.starts_with("llvm.nvvm.cp.async."))
    return success();
  OpBuilder builder(call);
  if (ValueRange given = call.getArgs(); !given.empty()) {
    auto constant = [&](Type type, int64_t number) -> Value {
      return LLVM::ConstantOp::create(builder, call.getLoc(), type, number);
    };
    LLVM::MemsetOp::create(builder, call.getLoc(), given[0], constant(builder.getI8Type(), 0),
                           constant(builder.getI32Type(), 16), /*isVolatile=*/false);
    LLVM::MemcpyOp::create(builder, call.getLoc(), given[0], given[1], given[2],
                           /*isVolatile=*/false);
  }
  call.erase();
  return success();
}

struct JaggedAttachChip : impl::JaggedAttachChipPassBase<JaggedAttachChip> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    const auto *known = llvm::find_if(kChips, [&](const auto &own) { return own.first == chip; });
    if (known == kChips.end()) {
      emitError(module.getLoc()) << "unknown chip '" << chip << "'; expected one of "
                                 << llvm::join(llvm::make_first_range(kChips), ", ");
      return signalPassFailure();
    }
    auto all = module.getOps<gpu::GPUModuleOp>();
    for (gpu::GPUModuleOp kernels : all) {
      if (chip == "sm_75" && kernels.walk(adaptToTuring).wasInterrupted())
        return signalPassFailure();
      // Only the kernels that need PTX 8.1 ask for it, so that the others load in older drivers.
      int version = std::max(known->second, kernels->hasAttr(kManyParametersAttrName) ? 81 : 0);
      Attribute target =
          NVVM::NVVMTargetAttr::get(&getContext(), /*optLevel=*/2, "nvptx64-nvidia-cuda", chip,
                                    "+ptx" + std::to_string(version));
      kernels.setTargetsAttr(ArrayAttr::get(&getContext(), target));
    }
    if (launchers && !all.empty() &&
        failed(parseSourceString(kLaunchers, module.getBody(), ParserConfig(&getContext(), false))))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::jagged
