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
set_target_properties(inlay_test_support PROPERTIES UNITY_BUILD ${INLAY_UNITY})
target_link_libraries(inlay_test_support PUBLIC GTest::gmock)
target_compile_definitions(inlay_test_support PUBLIC
  INLAY_SERVER_PATH="../inlay-server" INLAY_FIXTURES_PATH="fixtures")

# Makes <name>_tests from the sources under the folders. Its objects are a target of their own,
# which need not wait for the library's long link.
function(inlay_tests name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(REMOVE_ITEM sources ${taken} "")
  set(taken ${taken} ${sources} PARENT_SCOPE)
  add_library(${name}_objects OBJECT ${sources})
  inlay_configure(${name}_objects)
  inlay_use_precompiled(${name}_objects inlay_test_headers)
  set_target_properties(${name}_objects PROPERTIES
    UNITY_BUILD ${INLAY_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(REPLACE / _ group ${folder})
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
  target_link_libraries(${name}_objects PRIVATE inlay_test_support)
  add_executable(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE
    ${name}_objects inlay_test_support inlay GTest::gmock_main)
  add_dependencies(${name}_tests inlay-server)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

if(NOT INLAY_TLS)
  file(GLOB_RECURSE taken *tls_test.cpp)
endif()
if(INLAY_PORTABLE_PLATFORM)
  file(GLOB_RECURSE linux_tests *_linux_test.cpp)
  list(APPEND taken ${linux_tests})
endif()

# A file goes to the first of these that has its folder.
inlay_tests(persistence server/features/persistence)
inlay_tests(topology server/features/replication server/features/topology server/features/cluster
  server/features/sentinel)
inlay_tests(client client)
inlay_tests(api server/api bindings)
inlay_tests(allocation allocation)
inlay_tests(storage storage)
inlay_tests(features server/features)
inlay_tests(commands server/commands)
inlay_tests(server server)
inlay_tests(lua lua)
inlay_tests(protocol protocol)
inlay_tests(platform platform)
target_link_libraries(api_tests PRIVATE inlay::c)

# Other systems' reactor is tested on Linux too.
if(NOT INLAY_PORTABLE_PLATFORM)
  add_executable(asio_reactor_tests platform/reactor_test.cpp ../platform/portable/reactor.cpp)
  inlay_configure(asio_reactor_tests)
  inlay_use_asio(asio_reactor_tests)
  target_link_libraries(asio_reactor_tests PRIVATE GTest::gtest_main)
  add_test(NAME asio_reactor COMMAND asio_reactor_tests --gtest_brief=1)
endif()

# Tests run in this build folder, and reach the binary and the fixtures by relative paths.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures SYMBOLIC)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME differential COMMAND ${CMAKE_COMMAND} -E env INLAY_SERVER=$<TARGET_FILE:inlay-server>
  ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/differential/run.py --commands 40000 --seed 1)
foreach(peer OLD_REDIS REDIS_6)
  string(TOLOWER differential_${peer} name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env INLAY_SERVER=$<TARGET_FILE:inlay-server>
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/differential/run.py --commands 10000 --seed 1
    --peer INLAY_${peer}_BIN)
endforeach()
add_test(NAME differential_cluster
  COMMAND ${CMAKE_COMMAND} -E env INLAY_SERVER=$<TARGET_FILE:inlay-server>
  ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/differential/run.py --cluster --commands 15000)
set_tests_properties(differential differential_old_redis differential_redis_6 differential_cluster
  PROPERTIES SKIP_REGULAR_EXPRESSION "differential: skipped")

add_test(NAME documented_code
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/packaging/documented_code.py)
add_test(NAME layers
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/packaging/layers_test.py)
