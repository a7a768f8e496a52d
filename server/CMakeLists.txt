inlay_precompile(inlay_server_headers server/engine/call.hpp server/engine/engine.hpp)
inlay_component(server HEADERS inlay_server_headers)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS INLAY_VERSION="${PROJECT_VERSION}")
