# A static library of the compiler. It names no MLIR library: the tools link the shared ones, and
# the Python extension links the static ones and hides them.
function(add_jagged_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  add_dependencies(${name} jagged-headers)
endfunction()
