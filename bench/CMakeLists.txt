add_executable(bench_upstream upstream.cpp)
target_link_libraries(bench_upstream PRIVATE Threads::Threads)

find_package(benchmark REQUIRED)
add_executable(bench_dsml dsml.cpp)
target_link_libraries(bench_dsml PRIVATE dsml benchmark::benchmark_main ${TOOLTRACE_ALLOCATOR})
add_executable(bench_streams streams.cpp)
