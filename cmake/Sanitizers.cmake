set(JAGGED_SANITIZE "" CACHE STRING
    "`address` for ASan, UBSan and libFuzzer's coverage, or `thread` for TSan")
if(NOT JAGGED_SANITIZE)
  return()
endif()

if(JAGGED_SANITIZE STREQUAL "address")
  # The `function` check reads a mark before each callee, which generated code does not have.
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=function)
  add_compile_options(-fsanitize-address-outline-instrumentation)
  # Python and mlir-opt are not instrumented, so they must preload the one runtime that all share.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
                  OUTPUT_VARIABLE JAGGED_ASAN_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET JAGGED_ASAN_LIBRARY PARENT_PATH JAGGED_SANITIZER_DIR)
  add_link_options(-shared-libsan LINKER:-rpath,${JAGGED_SANITIZER_DIR})
elseif(JAGGED_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "JAGGED_SANITIZE must be `address` or `thread`, not `${JAGGED_SANITIZE}`")
endif()

add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer
                    -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})
