# Every build compiles the targets, so that they keep up with what they test.
add_library(JaggedFuzzTargets OBJECT Fuzz.cpp FuzzBuilder.cpp FuzzBytecode.cpp FuzzCompiler.cpp
            FuzzInputs.cpp FuzzIr.cpp FuzzSignature.cpp Mutator.cpp)
set_target_properties(JaggedFuzzTargets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_precompile_headers(JaggedFuzzTargets REUSE_FROM JaggedUpstream)
target_include_directories(JaggedFuzzTargets PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(JaggedFuzzTargets PUBLIC JaggedCAPI JaggedTools)
add_dependencies(JaggedFuzzTargets jagged-headers)

if(JAGGED_SANITIZE STREQUAL "address")
  add_executable(jagged-fuzz)
  # `-fsanitize=fuzzer` would put the C++ library before ASan's, which must come first.
  target_link_libraries(jagged-fuzz PRIVATE JaggedFuzzTargets MLIR LLVM
                        ${JAGGED_SANITIZER_DIR}/libclang_rt.fuzzer-x86_64.a)
endif()
