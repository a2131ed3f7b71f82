// The passes, in the order in which the pipelines run them.

#ifndef JAGGED_CONVERSION_PASSES
#define JAGGED_CONVERSION_PASSES

include "mlir/Pass/PassBase.td"

def JaggedLegalizePass : Pass<"jagged-legalize", "ModuleOp"> {
  let summary = "Rewrites the ops of upstream's that the later stages do not take";
  let description = [{
    Nested modules are merged, `affine` and `cf` become `scf`, and the globals of `ml_program` become
    constants. `softmax`, `pack`, `unpack`, `gather`, `scatter` and `bitcast` become loops over their
    elements, and a `tensor.pad` that may crop becomes ours. A `linalg` product of matrices
    becomes a `contract`. Any other reduction with few results is split, so that it runs in parallel.
  }];
  let options = [Option<"forGpu", "for-gpu", "bool", "false", "Split reductions for many threads">];
  let dependentDialects = [
    "affine::AffineDialect", "bufferization::BufferizationDialect", "cf::ControlFlowDialect",
    "linalg::LinalgDialect", "math::MathDialect", "memref::MemRefDialect", "scf::SCFDialect",
    "tensor::TensorDialect", "ub::UBDialect", "JaggedDialect"
  ];
}

class FormOption<string summary> : Option<"form", "form", "LoopForm", "LoopForm::Gather", summary, [{
  ::llvm::cl::values(
    clEnumValN(LoopForm::Gather, "gather", "a linalg.generic over the cells of the result"),
    clEnumValN(LoopForm::Rows, "rows", "an scf.forall over rows, which copies and fills"),
    clEnumValN(LoopForm::GpuRows, "gpu-rows", "the same, with no batching for CPU threads"))
}]>;

def JaggedFusePass : Pass<"jagged-fuse", "ModuleOp"> {
  let summary = "Marks the ops whose results need not be stored, and those that share a kernel";
  let description = [{
    An op is fused if all its users can compute their part of it, unless that would repeat expensive
    work, or the target is faster without. Remarks of the category `jagged` give each decision.
  }];
  let options = [FormOption<"The loops that it decides for">];
  let dependentDialects = ["JaggedDialect"];
}

def ConvertJaggedToLinalgPass : Pass<"convert-jagged-to-linalg", "ModuleOp"> {
  let summary = "Lowers jagged ops and types to linalg, tensor and scf";
  let description = [{
    Only upstream dialects remain, in signatures too. With the default options this is the form to
    hand to another compiler: it guards its loads and reports nothing. The schedules want `loop-ops`.
  }];
  let options = [
    FormOption<"How loops are written">,
    Option<"faults", "faults", "FaultReports", "FaultReports::None",
           "Which faults are reported", [{
      ::llvm::cl::values(
        clEnumValN(FaultReports::None, "none", "none, so that the runtime is not needed"),
        clEnumValN(FaultReports::Sizes, "sizes", "those that sizes alone decide, to the runtime"),
        clEnumValN(FaultReports::All, "all", "those in the data as well"),
        clEnumValN(FaultReports::Result, "result", "all, through a last result of each function"))
    }]>,
    Option<"loopOps", "loop-ops", "bool", "false", "Leave the ops of `jagged_loop` in the row forms">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect", "index::IndexDialect",
    "linalg::LinalgDialect", "math::MathDialect", "quant::QuantDialect", "scf::SCFDialect",
    "tensor::TensorDialect", "bufferization::BufferizationDialect", "memref::MemRefDialect",
    "ub::UBDialect", "vector::VectorDialect", "LoopDialect"
  ];
}

def JaggedBufferizePass : Pass<"jagged-bufferize", "ModuleOp"> {
  let summary = "Bufferizes so that arguments are never written and views are never copied";
  let description = [{
    Quantized types become their storage types. Arguments are read-only, and contiguous unless they
    are marked `jagged.strided`. Results keep the layout that they have. Each public function is
    made private, so that deallocation does not clone its results, and records its signature in the
    attribute `jagged.entry` for `--jagged-host-to-llvm`.
  }];
  let dependentDialects = [
    "bufferization::BufferizationDialect", "linalg::LinalgDialect", "memref::MemRefDialect"
  ];
}

def JaggedNoteFaultsPass : Pass<"jagged-note-faults", "ModuleOp"> {
  let summary = "Makes each `cf.assert` a fault, and gives faults their place in the source";
  let description = [{
    A failed assertion ends its task or thread at once, and then the call. The operands of a `linalg`
    op are asserted to agree in their sizes.
  }];
  let options = [Option<"locations", "locations", "bool", "true", "Put the place in each message">];
  let dependentDialects = [
    "arith::ArithDialect", "cf::ControlFlowDialect", "func::FuncDialect", "scf::SCFDialect"
  ];
}

def JaggedLowerVectorsPass : Pass<"jagged-lower-vectors", "ModuleOp"> {
  let summary = "Lowers the ops of `vector` to those on one axis that LLVM has";
  let options = [Option<"forGpu", "for-gpu", "bool", "false", "Load and store single elements">];
  let dependentDialects = [
    "affine::AffineDialect", "math::MathDialect", "memref::MemRefDialect", "scf::SCFDialect",
    "ub::UBDialect", "vector::VectorDialect"
  ];
}

def JaggedPortableMathPass : Pass<"jagged-portable-math", "ModuleOp"> {
  let summary = "Expands the floating-point ops that a target has no instruction for";
  let description = [{
    `bf16` and 8-bit floats are computed in `f32`, between conversions that are integer code. The
    functions of `math` become series, which vectorize and need no math library on a GPU. A CPU
    divides integers of up to 32 bits as floats, which it has vectors for.
  }];
  let options = [
    Option<"forGpu", "for-gpu", "bool", "false", "Also expand what a CPU leaves to the C library">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "LLVM::LLVMDialect", "math::MathDialect", "scf::SCFDialect"
  ];
}

def JaggedDeallocatePass : Pass<"jagged-deallocate", "ModuleOp"> {
  let summary = "Runs ownership-based deallocation on the functions that own buffers";
  let description = [{
    Kernels own none, and upstream's pass would refuse their fences and launches.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "bufferization::BufferizationDialect", "memref::MemRefDialect",
    "scf::SCFDialect"
  ];
}

def JaggedHostToLlvmPass : Pass<"jagged-host-to-llvm", "ModuleOp"> {
  let summary = "Connects host code to the runtime, and lowers it to the LLVM dialect";
  let description = [{
    Loops over tasks go to the executor and allocations to the allocator. Each entry `@name` gets a
    `JaggedFunction` under the symbol `jagged_function_name`.
  }];
  let dependentDialects = ["cf::ControlFlowDialect", "LLVM::LLVMDialect"];
}

def JaggedAttachChipPass : Pass<"jagged-attach-chip", "ModuleOp"> {
  let summary = "Gives the kernels their target, with the oldest PTX that serves";
  let options = [
    Option<"chip", "chip", "std::string", "\"sm_80\"", "The GPU, such as sm_90">,
    Option<"launchers", "launchers", "bool", "true",
           "Define what `mlir-translate` calls for a launch, by way of our runtime">
  ];
  let dependentDialects = ["LLVM::LLVMDialect", "NVVM::NVVMDialect"];
}

#endif // JAGGED_CONVERSION_PASSES
