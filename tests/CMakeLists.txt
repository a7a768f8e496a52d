find_package(GTest REQUIRED)

# Tests spend their time in the library, so their own code is compiled the quick way.
add_compile_options(-O0)
inlay_precompile(inlay_test_headers fstream future random gtest/gtest.h gmock/gmock.h)
if(INLAY_PCH)
  target_link_libraries(inlay_test_headers PRIVATE GTest::gmock)
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(inlay_test_support STATIC ${support})
inlay_configure(inlay_test_support)
inlay_use_precompiled(inlay_test_support inlay_test_headers)
target_link_libraries(inlay_test_support PUBLIC GTest::gmock)
target_compile_definitions(inlay_test_support PUBLIC
  INLAY_SERVER_PATH="../inlay-server" INLAY_FIXTURES_PATH="fixtures")

# Each folder of *_test.cpp files is one executable, <folder>_tests. Its objects are a target of
# their own, which need not wait for the library's long link.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${folder}_objects OBJECT ${sources})
  inlay_configure(${folder}_objects)
  inlay_use_precompiled(${folder}_objects inlay_test_headers)
  target_link_libraries(${folder}_objects PRIVATE inlay_test_support)
  add_executable(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE
    ${folder}_objects inlay_test_support inlay GTest::gmock_main)
  add_dependencies(${folder}_tests inlay-server)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endforeach()
target_link_libraries(hosts_tests PRIVATE inlay::c)

# Tests run in this build folder, and reach the binary and the fixtures by relative paths.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures SYMBOLIC)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME differential COMMAND ${CMAKE_COMMAND} -E env INLAY_SERVER=$<TARGET_FILE:inlay-server>
  ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/differential/run.py --commands 40000 --seed 1)
set_tests_properties(differential PROPERTIES SKIP_REGULAR_EXPRESSION "differential: skipped")

add_test(NAME documented_code
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/packaging/documented_code.py)
