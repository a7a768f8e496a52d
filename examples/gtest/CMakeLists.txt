cmake_minimum_required(VERSION 3.22)
project(sessions CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

find_package(GTest REQUIRED)
find_package(inlay REQUIRED COMPONENTS gtest)
add_executable(sessions_test sessions_test.cpp)
target_link_libraries(sessions_test PRIVATE inlay::gtest GTest::gtest_main PkgConfig::HIREDIS)

add_executable(failover_test failover_test.cpp)
target_link_libraries(failover_test PRIVATE inlay::gtest GTest::gtest_main)

enable_testing()
add_test(NAME sessions_test COMMAND sessions_test)
add_test(NAME failover_test COMMAND failover_test)
