# The viewer's page: esbuild joins the TypeScript of web/ into one script, which goes into the binary with its style.
find_program(ESBUILD esbuild REQUIRED)
file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/src/*)
set(page_folder ${PROJECT_BINARY_DIR}/page)
add_custom_command(
  OUTPUT ${page_folder}/page_assets.cpp
  COMMAND ${ESBUILD} --bundle --minify --target=es2021 --log-level=warning --outdir=${page_folder}
          ${PROJECT_SOURCE_DIR}/web/src/main.tsx ${PROJECT_SOURCE_DIR}/web/src/style.css
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${page_folder} -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/web/tsconfig.json ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  COMMENT "Building the viewer's page"
  VERBATIM)
target_sources(report PRIVATE ${page_folder}/page_assets.cpp)
