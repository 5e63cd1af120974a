find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
find_program(PG_CONFIG pg_config REQUIRED)
execute_process(COMMAND ${PG_CONFIG} --bindir OUTPUT_VARIABLE postgres_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
include(GoogleTest)

# The tests wait for the compiler far longer than for themselves.
add_compile_options(-O0)

add_library(test_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE fmt::fmt GTest::gmock nlohmann_json::nlohmann_json)
target_precompile_headers(test_headers PRIVATE ${common_headers} <gmock/gmock.h> <nlohmann/json.hpp>)

file(GLOB sources CONFIGURE_DEPENDS kit/*.cpp)
add_library(kit STATIC)
add_unit(kit kit ${sources})
target_include_directories(kit PUBLIC .)
target_link_libraries(kit PUBLIC cli GTest::gmock nlohmann_json::nlohmann_json ${RAPIDCHECK})
target_precompile_headers(kit REUSE_FROM test_headers)
target_compile_definitions(kit PRIVATE POSTGRES_DIR="${postgres_folder}" SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                       BINARY_DIR="${PROJECT_BINARY_DIR}")

# Each folder is one program, and the label of its tests.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM layers REPLACE "/.*" "")
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  set(program tests_of_${layer})
  file(GLOB sources ${layer}/*_test.cpp)
  add_executable(${program})
  add_unit(${program} ${program} ${sources})
  add_dependencies(${program} tooltrace)
  target_link_libraries(${program} PRIVATE kit GTest::gmock_main)
  target_precompile_headers(${program} REUSE_FROM test_headers)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 180 LABELS ${layer})
endforeach()
