# The C API: a shared library around libinlay.a, which exports nothing else.
file(GLOB c_sources CONFIGURE_DEPENDS *.cpp)
add_library(inlay_c SHARED ${c_sources})
add_library(inlay::c ALIAS inlay_c)
inlay_configure(inlay_c)
target_include_directories(inlay_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(inlay_c PRIVATE inlay)
if(NOT APPLE)
  target_link_options(inlay_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
set_target_properties(inlay_c PROPERTIES
  OUTPUT_NAME inlay-c EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
