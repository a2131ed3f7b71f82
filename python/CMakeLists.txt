execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Module.cpp sets up NumPy's header, so it must come first when the linter reads all as one.
nanobind_add_module(_native NB_DOMAIN jagged NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
                    native/Module.cpp native/Arguments.cpp native/Arrays.cpp native/Arrow.cpp
                    native/Builder.cpp native/Devices.cpp native/Interrupts.cpp native/Program.cpp
                    native/Shortcut.cpp native/Simulator.cpp native/Tools.cpp native/Turns.cpp
                    native/OldGlibc.cpp)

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
# See Interrupts.cpp.
target_link_options(_native PRIVATE LINKER:--wrap=__cxa_atexit)
if(NOT JAGGED_SANITIZE)
  target_link_options(_native PRIVATE LINKER:--strip-all)
endif()

# The build tree holds an importable package, whose sources are links.
set(package ${PROJECT_BINARY_DIR}/python/jagged)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH ""
                      INSTALL_RPATH_USE_LINK_PATH OFF)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jagged jagged/*.py
     jagged/*.pyi jagged/py.typed)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH subpackage)
  file(MAKE_DIRECTORY ${package}/${subpackage})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/jagged/${source} ${package}/${source} SYMBOLIC)
endforeach()

# For `jagged-compile`, the package is a prefix with the runtime in it.
set(wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _native LIBRARY DESTINATION jagged ${wheel})
install(TARGETS JaggedRuntimeShared LIBRARY DESTINATION jagged/lib ${wheel})
install(FILES ../include/jagged-c/Runtime.h DESTINATION jagged/include/jagged-c ${wheel})
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION jagged/include/dlpack ${wheel})
