find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
add_executable(inlay-bench ${sources})
inlay_configure(inlay-bench)
target_link_libraries(inlay-bench PRIVATE inlay benchmark::benchmark_main)

add_executable(inlay-bare-server bare/main.cpp)
inlay_configure(inlay-bare-server)
add_dependencies(inlay-bench inlay-bare-server)

# It forks, so it is a program of its own. scripts/bench builds it with the other.
find_package(SQLite3 QUIET)
pkg_check_modules(INLAY_HIREDIS QUIET IMPORTED_TARGET hiredis)
if(SQLite3_FOUND AND INLAY_HIREDIS_FOUND)
  add_executable(inlay-folder-bench folder/main.cpp)
  inlay_configure(inlay-folder-bench)
  target_link_libraries(inlay-folder-bench PRIVATE inlay SQLite::SQLite3 PkgConfig::INLAY_HIREDIS)
  add_dependencies(inlay-bench inlay-folder-bench)
endif()
