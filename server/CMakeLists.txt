inlay_precompile(inlay_server_headers server/core/call.hpp server/core/engine.hpp)
inlay_component(server HEADERS inlay_server_headers)
set_source_files_properties(core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS INLAY_VERSION="${PROJECT_VERSION}")
