# Most of the time that a small file takes to compile goes into these headers, so all layers share one parsed copy.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(common_headers PRIVATE fmt::fmt)
set(common_headers <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory> <optional> <set> <span> <sstream>
                   <string> <thread> <unordered_map> <unordered_set> <vector> <fmt/format.h>)
target_precompile_headers(common_headers PRIVATE ${common_headers})

# Compiles the files as one unit, so that their headers are read and their templates instantiated once. CMake's own unity
# build writes absolute paths, which keep two checkouts from sharing objects.
function(add_unit target name)
  set(unit ${PROJECT_BINARY_DIR}/units/${name}.cpp)
  target_sources(${target} PRIVATE ${unit})
  if(TOOLTRACE_LINT)
    # Some of clang-tidy's checks skip included files, so it gets their text. An #undef restarts its search for repeated
    # includes.
    file(WRITE ${unit} "")
    foreach(source IN LISTS ARGN)
      file(READ ${source} text)
      file(APPEND ${unit} "#undef NEXT_FILE\n#line 1 \"${source}\"\n${text}")
    endforeach()
    target_sources(${target} PRIVATE ${ARGN})
  else()
    set(includes "")
    foreach(source IN LISTS ARGN)
      file(RELATIVE_PATH path ${PROJECT_BINARY_DIR}/units ${source})
      string(APPEND includes "#include \"${path}\"\n")
    endforeach()
    file(CONFIGURE OUTPUT ${unit} CONTENT "${includes}")
  endif()
endfunction()

# One library for one folder of src/. Its headers are reachable only through a link that its users inherit, so
# including a folder that is not among USES, directly or through them, does not compile. The folder is one unit,
# except that the files whose names start with a word of APART make a unit for that word.
function(layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES;APART")
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${include_root}/${name} SYMBOLIC)
  add_library(${name} STATIC)
  foreach(word IN LISTS arg_APART)
    file(GLOB group ${PROJECT_SOURCE_DIR}/src/${name}/${word}*.cpp)
    list(REMOVE_ITEM sources ${group})
    add_unit(${name} ${name}-${word} ${group})
  endforeach()
  add_unit(${name} ${name} ${sources})
  target_include_directories(${name} PUBLIC ${include_root})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  target_precompile_headers(${name} REUSE_FROM common_headers)
endfunction()

# Gives a layer the headers of a library that it loads when it first needs it, and as `macro` the name to load.
function(load_lazily name macro library soname)
  if(APPLE)
    get_target_property(soname ${library} LOCATION)
  endif()
  target_include_directories(${name} SYSTEM PRIVATE $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${name} PRIVATE ${macro}="${soname}")
endfunction()
