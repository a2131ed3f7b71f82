# Reading MLIR's headers takes longer than compiling most of our sources, so it is done once.
function(add_upstream_headers)
  file(CONFIGURE OUTPUT Upstream.cpp CONTENT "")
  add_library(JaggedUpstream OBJECT ${CMAKE_CURRENT_BINARY_DIR}/Upstream.cpp)
  target_precompile_headers(JaggedUpstream PRIVATE
    <llvm/ADT/TypeSwitch.h>
    <mlir/Dialect/Complex/IR/Complex.h>
    <mlir/Dialect/Func/IR/FuncOps.h>
    <mlir/Dialect/GPU/IR/GPUDialect.h>
    <mlir/Dialect/Index/IR/IndexOps.h>
    <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Linalg/Transforms/Transforms.h>
    <mlir/Dialect/Math/IR/Math.h>
    <mlir/Dialect/Quant/IR/Quant.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>
    <mlir/Pass/PassManager.h>)
endfunction()

# A static library of all sources in some folders. It names no MLIR library: the tools link the
# shared ones, and the Python extension links the static ones and hides them.
function(add_jagged_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  list(TRANSFORM ARG_UNPARSED_ARGUMENTS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARG_UNPARSED_ARGUMENTS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  target_precompile_headers(${name} REUSE_FROM JaggedUpstream)
  add_dependencies(${name} jagged-headers)
  set_property(GLOBAL APPEND PROPERTY JAGGED_LIBRARIES ${name})
endfunction()

# `${name}Shared`, which holds all of the static library `name`, and has its name as a file.
function(add_shared_library_of name)
  cmake_parse_arguments(ARG "" "" "FIRST" ${ARGN})
  file(CONFIGURE OUTPUT Shared.cpp CONTENT "")
  add_library(${name}Shared SHARED ${CMAKE_CURRENT_BINARY_DIR}/Shared.cpp)
  set_target_properties(${name}Shared PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}Shared PUBLIC ${ARG_FIRST}
                        PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${name}>)
  target_link_options(${name}Shared PRIVATE LINKER:-z,defs)
endfunction()
