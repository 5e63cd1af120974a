# Run with -P. Writes FOLDER/page_assets.cpp from the script and the style in FOLDER.
file(READ ${FOLDER}/main.js script)
file(READ ${FOLDER}/style.css style)
file(WRITE ${FOLDER}/page_assets.cpp "#include \"report/page.hpp\"
const std::string_view tooltrace::report::kPageScript = R\"~embedded~(${script})~embedded~\";
const std::string_view tooltrace::report::kPageStyle = R\"~embedded~(${style})~embedded~\";
")
