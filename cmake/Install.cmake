# The package that `find_package(Jagged)` finds. It holds no path of its own, so it may be moved.

include(CMakePackageConfigHelpers)

# The runtime is an export of its own, since it is used where there is no MLIR.
set_target_properties(JaggedRuntimeShared PROPERTIES EXPORT_NAME Runtime)
install(TARGETS JaggedRuntimeShared EXPORT JaggedRuntimeTargets DESTINATION lib
        INCLUDES DESTINATION include)
install(EXPORT JaggedRuntimeTargets NAMESPACE Jagged:: DESTINATION lib/cmake/Jagged)

get_property(libraries GLOBAL PROPERTY JAGGED_LIBRARIES)
list(REMOVE_ITEM libraries JaggedCAPI)
foreach(library ${libraries})
  string(REGEX REPLACE ^Jagged "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
endforeach()
set_target_properties(JaggedCAPIShared PROPERTIES EXPORT_NAME CAPI)
install(TARGETS ${libraries} JaggedCAPIShared EXPORT JaggedTargets DESTINATION lib
        INCLUDES DESTINATION include)
install(EXPORT JaggedTargets NAMESPACE Jagged:: DESTINATION lib/cmake/Jagged)

install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/jagged DESTINATION include
        FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td PATTERN CMakeFiles EXCLUDE)
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION include/dlpack)

configure_file(cmake/JaggedConfig.cmake.in JaggedConfig.cmake.installed @ONLY)
write_basic_package_version_file(JaggedConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/JaggedConfig.cmake.installed DESTINATION lib/cmake/Jagged
        RENAME JaggedConfig.cmake)
install(FILES ${PROJECT_BINARY_DIR}/JaggedConfigVersion.cmake DESTINATION lib/cmake/Jagged)
