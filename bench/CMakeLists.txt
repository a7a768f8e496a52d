find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
add_executable(inlay-bench ${sources})
inlay_configure(inlay-bench)
target_link_libraries(inlay-bench PRIVATE inlay benchmark::benchmark_main)
