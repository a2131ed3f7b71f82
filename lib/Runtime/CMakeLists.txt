# It links no MLIR, so that compiled functions can run where there is none.
add_library(JaggedRuntime STATIC
  Allocator.cpp Call.cpp Clear.cpp Errors.cpp Executor.cpp Faults.cpp Invoke.cpp OpenMp.cpp
  Signature.cpp Staging.cpp
  Cuda/Api.cpp Cuda/Device.cpp Cuda/Driver.cpp Cuda/SimulatedBlock.cpp Cuda/SimulatedDriver.cpp
  Cuda/SimulatedGpu.cpp Cuda/SimulatedMatrices.cpp Cuda/Stream.cpp)
target_link_libraries(JaggedRuntime PRIVATE Eigen3::Eigen Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(JaggedRuntime PRIVATE -O2)

add_shared_library_of(JaggedRuntime)
target_link_options(JaggedRuntimeShared PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
