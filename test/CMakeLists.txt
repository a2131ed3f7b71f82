configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${Python_EXECUTABLE} -c "from lit.main import main; main()" --verbose
                          --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})

find_package(GTest REQUIRED CONFIG)
add_executable(jagged-unit-tests Runtime/AllocatorTest.cpp Runtime/CompilerTest.cpp
               Runtime/DeviceTest.cpp Runtime/DialectTest.cpp Runtime/ExecutorTest.cpp
               Runtime/InterfacesTest.cpp Runtime/InvokeTest.cpp Runtime/PlantedFaultTest.cpp
               Runtime/SimulatorTest.cpp)
target_include_directories(jagged-unit-tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(jagged-unit-tests PRIVATE JaggedCAPI MLIR MLIRCAPIIR LLVM GTest::gmock_main)
add_test(NAME unit COMMAND jagged-unit-tests --gtest_brief=1)

# It links only the runtime, so a build with ThreadSanitizer needs no more.
add_executable(jagged-thread-tests Runtime/ThreadTest.cpp)
target_link_libraries(jagged-thread-tests PRIVATE JaggedRuntime GTest::gmock_main)
add_test(NAME threads COMMAND jagged-thread-tests --gtest_brief=1)

add_subdirectory(fuzz)

add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME python-on-simulated-gpu COMMAND ${Python_EXECUTABLE} -m pytest
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(python-on-simulated-gpu PROPERTIES ENVIRONMENT JAGGED_TARGET=cuda-sim)

# A few random programs go through every pipeline, and more through one each.
add_test(NAME programs-everywhere COMMAND ${Python_EXECUTABLE} -m generator --reduce --count 10
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
add_test(NAME programs-in-rotation
         COMMAND ${Python_EXECUTABLE} -m generator --reduce --seed 10 --count 132 --rotate
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)

if(JAGGED_ASAN_LIBRARY)
  # Python and NumPy do not free their memory at exit, so leaks are left to the other tests.
  set_property(TEST python python-on-simulated-gpu programs-everywhere programs-in-rotation
               APPEND PROPERTY ENVIRONMENT_MODIFICATION
               ASAN_OPTIONS=string_append::detect_leaks=0 LD_PRELOAD=set:${JAGGED_ASAN_LIBRARY}
               PYTHONMALLOC=set:malloc PYTHONPATH=set:${PROJECT_BINARY_DIR}/python)
endif()

add_test(NAME integration COMMAND ${PROJECT_SOURCE_DIR}/.venv-peers/bin/python -m pytest
                                  test/python/integration WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(integration PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)

# The longest start first, so that no core is idle at the end.
set_tests_properties(integration PROPERTIES COST 3)
set_tests_properties(python python-on-simulated-gpu PROPERTIES COST 2)
set_tests_properties(lit PROPERTIES COST 1)
