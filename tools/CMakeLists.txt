add_executable(jagged-opt jagged-opt/jagged-opt.cpp)
target_link_libraries(jagged-opt PRIVATE JaggedPipelines MLIR LLVM)

add_library(JaggedPlugin MODULE plugin/Plugin.cpp)
set_target_properties(JaggedPlugin PROPERTIES PREFIX "")
target_compile_definitions(JaggedPlugin PRIVATE JAGGED_VERSION="${PROJECT_VERSION}")
target_link_libraries(JaggedPlugin PRIVATE JaggedPipelines MLIR LLVM)

add_subdirectory(jagged-run)
