sbx_module(rules USES base)

set(names_file ${PROJECT_SOURCE_DIR}/profiles/protected-names.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${names_file})
file(READ ${names_file} names)
file(CONFIGURE OUTPUT protected_names.inc CONTENT "R\"names(@names@)names\"\n" @ONLY)
target_include_directories(sbx_rules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
