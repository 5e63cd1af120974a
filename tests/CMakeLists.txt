find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS kit/*.cpp *_test.cpp)
list(FILTER sources EXCLUDE REGEX node_modules)
add_executable(tests_of_tooltrace ${sources})
add_dependencies(tests_of_tooltrace tooltrace)
target_include_directories(tests_of_tooltrace PRIVATE .)
target_link_libraries(tests_of_tooltrace PRIVATE cli GTest::gmock_main nlohmann_json::nlohmann_json ${RAPIDCHECK})
find_program(PG_CONFIG pg_config REQUIRED)
execute_process(COMMAND ${PG_CONFIG} --bindir OUTPUT_VARIABLE postgres_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(kit/postgres.cpp PROPERTIES COMPILE_DEFINITIONS "POSTGRES_DIR=\"${postgres_folder}\"")
# The tests wait for the compiler far longer than for themselves.
target_compile_options(tests_of_tooltrace PRIVATE -O0)
set_source_files_properties(kit/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

include(GoogleTest)
gtest_discover_tests(tests_of_tooltrace DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 180)
