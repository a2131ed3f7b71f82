cmake_minimum_required(VERSION 3.25)
project(Recency C CXX)

find_package(Jagged 0.1 REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR} ${MLIR_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${JAGGED_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS Recency.td)
mlir_tablegen(RecencyDialect.h.inc -gen-dialect-decls -dialect=recency)
mlir_tablegen(RecencyDialect.cpp.inc -gen-dialect-defs -dialect=recency)
mlir_tablegen(RecencyOps.h.inc -gen-op-decls)
mlir_tablegen(RecencyOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(RecencyIncGen)

# One program is both tools, by the name under which it is called.
add_executable(recency-opt Main.cpp Recency.cpp LowerLog.cpp)
add_dependencies(recency-opt RecencyIncGen)
target_link_libraries(recency-opt PRIVATE Jagged::Tools)
file(CREATE_LINK recency-opt ${PROJECT_BINARY_DIR}/recency-run SYMBOLIC)
