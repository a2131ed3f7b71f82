execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Module.cpp sets up NumPy's header, so it must come first when the linter reads all as one.
nanobind_add_module(_native NB_DOMAIN jagged NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
                    native/Module.cpp native/Arguments.cpp native/Arrays.cpp native/Arrow.cpp
                    native/Builder.cpp native/Devices.cpp native/Interrupts.cpp native/Ops.cpp
                    native/Program.cpp native/Shortcut.cpp native/Simulator.cpp native/Tools.cpp
                    native/Turns.cpp native/Exit.cpp native/OldGlibc.cpp)

# Unlike the compiler, this code is on the path of every call.
target_compile_options(_native PRIVATE -O2)

# The linker takes only what is used from LLVM's archives, and hides it, so the package needs no
# LLVM where it runs and cannot clash with another that has one. Unlike zlib, zstd is not on every
# Linux.
file(GLOB llvm_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
find_package(ZLIB REQUIRED)
target_link_libraries(_native PRIVATE JaggedCAPI JaggedTools Python::NumPy ${llvm_archives}
                      ZLIB::ZLIB -l:libzstd.a)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL LINKER:--icf=all LINKER:--as-needed)
# See Exit.cpp.
target_link_options(_native PRIVATE LINKER:--wrap=__cxa_atexit LINKER:--wrap=__gxx_personality_v0)
if(NOT JAGGED_SANITIZE)
  target_link_options(_native PRIVATE LINKER:--strip-all)
endif()

# The build tree holds an importable package, whose sources are links.
set(package ${PROJECT_BINARY_DIR}/python/jagged)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH ""
                      INSTALL_RPATH_USE_LINK_PATH OFF)
file(GLOB_RECURSE links ${package}/*.py)
foreach(link ${links})
  if(NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jagged jagged/*.py
     jagged/*.pyi jagged/py.typed)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH subpackage)
  file(MAKE_DIRECTORY ${package}/${subpackage})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/jagged/${source} ${package}/${source} SYMBOLIC)
endforeach()

# It has the wheel's entry point too, by which `torch.compile` finds the back end.
set(metadata ${PROJECT_BINARY_DIR}/python/jagged_mlir-${PROJECT_VERSION}.dist-info)
file(STRINGS ${PROJECT_SOURCE_DIR}/pyproject.toml backend REGEX "^jagged = ")
string(REPLACE "\"" "" backend "${backend}")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\n${backend}\n")
file(WRITE ${metadata}/METADATA
     "Metadata-Version: 2.1\nName: jagged-mlir\nVersion: ${PROJECT_VERSION}\n")

set(wheel COMPONENT python EXCLUDE_FROM_ALL)

# The module `_dialects/${dialect}_ops.py`, with a builder for each op in the file `definitions`.
function(add_builders dialect definitions)
  set(records ${CMAKE_CURRENT_BINARY_DIR}/${dialect}.json)
  set(module ${package}/_dialects/${dialect}_ops.py)
  set(generator ${CMAKE_CURRENT_SOURCE_DIR}/generate_builders.py)
  add_custom_command(OUTPUT ${records} DEPFILE ${records}.d COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen --dump-json -I${PROJECT_SOURCE_DIR}/include
            "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" ${definitions} -o ${records} -d ${records}.d)
  add_custom_command(OUTPUT ${module} DEPENDS ${records} ${generator} VERBATIM
    COMMAND ${Python_EXECUTABLE} ${generator} ${dialect} ${records} ${module})
  add_custom_target(${dialect}-builders DEPENDS ${module})
  add_dependencies(jagged-headers ${dialect}-builders)
  install(FILES ${module} DESTINATION jagged/_dialects ${wheel})
endfunction()

add_builders(jagged ${PROJECT_SOURCE_DIR}/include/jagged/Dialect/Jagged/IR/JaggedOps.td)
list(GET MLIR_INCLUDE_DIRS 0 mlir_headers)
set(upstream ${mlir_headers}/mlir/Dialect)
add_builders(arith ${upstream}/Arith/IR/ArithOps.td)
add_builders(complex ${upstream}/Complex/IR/ComplexOps.td)
add_builders(linalg ${upstream}/Linalg/IR/LinalgDoc.td)
add_builders(math ${upstream}/Math/IR/MathOps.td)
add_builders(tensor ${upstream}/Tensor/IR/TensorOps.td)

# For `jagged-compile`, the package is a prefix with the runtime in it.
install(TARGETS _native LIBRARY DESTINATION jagged ${wheel})
install(TARGETS JaggedRuntimeShared LIBRARY DESTINATION jagged/lib ${wheel})
install(FILES ../include/jagged-c/Runtime.h DESTINATION jagged/include/jagged-c ${wheel})
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION jagged/include/dlpack ${wheel})
