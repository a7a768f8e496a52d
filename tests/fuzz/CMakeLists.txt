# One program holds every target, since each link under the sanitizers is slow.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(inlay-fuzz ${sources} ../storage/rdb_samples.cpp
  ../storage/sample_keyspace.cpp
  ../support/command_sampler.cpp ../support/memory_file_system.cpp)
inlay_configure(inlay-fuzz)
inlay_use_precompiled(inlay-fuzz inlay_headers)
target_link_libraries(inlay-fuzz PRIVATE inlay)
target_link_options(inlay-fuzz PRIVATE -fsanitize=fuzzer)
