# A library for each layer, made of the sources in its folder. Each links only those before it.
include_directories(.)
add_upstream_headers()
add_subdirectory(Runtime)
add_jagged_library(JaggedSupport Support)
add_jagged_library(JaggedDialect Dialect/Jagged/IR LINK JaggedSupport)
add_jagged_library(JaggedLoop Dialect/Loop LINK JaggedDialect)
add_jagged_library(JaggedAnalysis Analysis LINK JaggedDialect)
add_jagged_library(JaggedTransforms Dialect/Jagged/Transforms LINK JaggedAnalysis)
add_jagged_library(JaggedLowering Lowering LINK JaggedLoop JaggedTransforms)
add_jagged_library(JaggedTargetCommon Target/Common LINK JaggedLowering)
add_jagged_library(JaggedLinalgTarget Target/Linalg LINK JaggedLowering)
add_jagged_library(JaggedCpuTarget Target/Cpu LINK JaggedTargetCommon)
add_jagged_library(JaggedGpuTarget Target/Gpu LINK JaggedTargetCommon)
add_jagged_library(JaggedConversion Conversion
                   LINK JaggedCpuTarget JaggedGpuTarget JaggedLinalgTarget)
add_jagged_library(JaggedPipelines Pipelines LINK JaggedConversion)
add_jagged_library(JaggedCompiler Compiler LINK JaggedPipelines $<BUILD_INTERFACE:JaggedRuntime>
                   $<INSTALL_INTERFACE:Jagged::Runtime> ${CMAKE_DL_LIBS})
add_jagged_library(JaggedCAPI CAPI LINK JaggedCompiler)

if(JAGGED_BUILD_TOOLS)
  # The shared runtime comes first, so that the process has no second one. MLIR's own C API is in
  # no shared library, so the core of it is in this one.
  add_shared_library_of(JaggedCAPI FIRST JaggedRuntimeShared)
  target_link_libraries(JaggedCAPIShared PRIVATE MLIR LLVM
                        $<LINK_LIBRARY:WHOLE_ARCHIVE,${LLVM_LIBRARY_DIR}/libMLIRCAPIIR.a>)
endif()
