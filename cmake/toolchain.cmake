find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let a second checkout reuse the first one's objects. Precompiled headers need the sloppiness.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  # Otherwise mold returns before its child has exited, and the step that runs the program may find it busy.
  add_link_options(-fuse-ld=mold LINKER:--no-fork)
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# RE2 brings -pthread to some layers. A precompiled header is valid only if all have it.
add_compile_options(-pthread)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)  # It takes the files of a unit for headers.
  # Its budget for inlining is a share of the unit, which a whole layer uses up before its hot paths are reached.
  add_compile_options($<$<CONFIG:Release>:--param=inline-unit-growth=150>)
elseif(CCACHE)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)  # Clang's hold paths and times, so ccache cannot share them.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)  # Both misfire inside std::string and std::optional.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
  add_compile_options(-Wno-deprecated-declarations)  # It fires inside the std::stable_sort of g++ 12.
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_compile_options(-Wno-inconsistent-missing-override)  # See on_trailer_field_impl in src/net/connection.cpp.
endif()
