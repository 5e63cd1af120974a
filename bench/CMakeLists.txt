add_executable(bench_upstream upstream.cpp)
target_link_libraries(bench_upstream PRIVATE Threads::Threads)
