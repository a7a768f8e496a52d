# With INLAY_PCH, the headers that most files include are compiled once. That halves a cold build, but
# hides a missing #include, so the lint does without.

set(inlay_common_headers algorithm array atomic bit charconv chrono cmath condition_variable
  cstring deque filesystem functional list map memory mutex optional set span string thread
  unordered_map unordered_set variant vector fmt/format.h)

# Makes the target `name`, which precompiles the common headers and any others given.
function(inlay_precompile name)
  if(NOT INLAY_PCH)
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  inlay_configure(${name})
  if(NOT name MATCHES test)
    inlay_optimise(${name})
  endif()
  set(headers ${inlay_common_headers} ${ARGN})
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
