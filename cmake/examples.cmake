# The examples are projects of their own, which call find_package(inlay). Here the targets exist
# already, so an empty package answers.
set(inlay_DIR ${PROJECT_BINARY_DIR}/examples)
file(CONFIGURE OUTPUT ${inlay_DIR}/inlay-config.cmake CONTENT "")
add_subdirectory(examples)

get_property(folders DIRECTORY examples PROPERTY SUBDIRECTORIES)
foreach(folder IN LISTS folders)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    inlay_configure(${target})
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endforeach()
