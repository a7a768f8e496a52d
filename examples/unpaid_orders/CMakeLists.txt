cmake_minimum_required(VERSION 3.22)
project(unpaid_orders CXX)

find_package(inlay REQUIRED)

add_executable(unpaid_orders unpaid_orders.cpp)
target_link_libraries(unpaid_orders PRIVATE inlay::inlay)

enable_testing()
add_test(NAME unpaid_orders COMMAND unpaid_orders ${CMAKE_CURRENT_BINARY_DIR}/orders)
set_tests_properties(unpaid_orders PROPERTIES PASS_REGULAR_EXPRESSION
  "order:10086 is cancelled\norder:10087 is paid\norder:10088 is cancelled")
