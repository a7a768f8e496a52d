# With INLAY_PCH, the headers that most files include are compiled once. That shortens a cold build,
# but hides a missing #include, so the release build does without.

set(inlay_standard_headers algorithm array atomic bit charconv chrono cmath condition_variable
  cstring deque filesystem functional list map memory mutex optional set span string thread
  unordered_map unordered_set variant vector)

# Makes the target `name`, which precompiles the standard headers and any others given.
function(inlay_precompile name)
  if(NOT INLAY_PCH)
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  inlay_configure(${name})
  set(headers ${inlay_standard_headers} ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${headers})
  target_compile_options(${name} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

function(inlay_use_precompiled target name)
  if(NOT INLAY_PCH)
    return()
  endif()
  target_precompile_headers(${target} REUSE_FROM ${name})
  # An executable would otherwise get -fPIE, which the headers were not compiled with.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()
