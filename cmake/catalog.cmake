# Copies the names of the findings out of their catalogue. The copy is rewritten only when a name changes.
set(catalog ${PROJECT_SOURCE_DIR}/src/diagnosis/catalog.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalog})
file(READ ${catalog} entries)
string(REGEX MATCHALL "\nFINDING\\([ \n]*[a-z0-9_]+," names "${entries}")
string(REGEX REPLACE ";?\nFINDING\\([ \n]*" "\n" names "${names}")
file(CONFIGURE OUTPUT layers/diagnosis/finding_names.inc CONTENT "${names}\n")
