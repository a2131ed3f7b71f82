file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_jagged_library(JaggedDialect ${sources} LINK JaggedSupport)
