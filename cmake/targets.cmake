# The settings that all of the project's own code is compiled with.
function(inlay_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE
    ${INLAY_FAST_FLOAT_INCLUDE} ${INLAY_XXHASH_INCLUDE})
  target_compile_definitions(${target} PRIVATE XXH_INLINE_ALL)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    -ffp-contract=off $<$<BOOL:${INLAY_WERROR}>:-Werror>)
  # GCC takes a source that is included in its folder's one file for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
endfunction()

# Asio gets a namespace of its own, so that it cannot clash with a host's copy. One of its functions
# has C linkage, and escapes the namespace.
function(inlay_use_asio target)
  find_path(INLAY_ASIO_INCLUDE asio.hpp REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${INLAY_ASIO_INCLUDE})
  target_compile_definitions(${target} PRIVATE
    asio=inlay_asio asio_detail_posix_thread_function=inlay_asio_thread_function
    ASIO_STANDALONE ASIO_DISABLE_VISIBILITY)
endfunction()

# The settings of the library's own code, and of the headers that are precompiled for it.
function(inlay_optimise target)
  if(INLAY_LTO)
    # Copying small structs as vectors, just after writing their fields, stalls the processor.
    target_compile_options(${target} PRIVATE
      -flto -fno-semantic-interposition -fno-tree-slp-vectorize)
  elseif(NOT PROJECT_IS_TOP_LEVEL OR CMAKE_CXX_FLAGS MATCHES -flto)
    # Whatever the flags around it, hiding Lua needs machine code.
    target_compile_options(${target} PRIVATE -fno-lto)
  endif()
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF
    UNITY_BUILD ${INLAY_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
