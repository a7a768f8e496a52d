inlay_component(server)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS INLAY_VERSION="${PROJECT_VERSION}")
