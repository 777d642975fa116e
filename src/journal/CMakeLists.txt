# The supervisor links only recording/, which is compiled apart from the rest.
find_path(DTL_FOLDER dtl/dtl.hpp REQUIRED)
find_path(XXHASH_FOLDER xxhash.h REQUIRED)
find_package(nlohmann_json REQUIRED)
sbx_module(journal USES base)
target_link_libraries(sbx_journal PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(sbx_journal SYSTEM PRIVATE ${DTL_FOLDER} ${XXHASH_FOLDER})

set(names_file ${PROJECT_SOURCE_DIR}/profiles/runs-outside.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${names_file})
file(READ ${names_file} names)
file(CONFIGURE OUTPUT runs_outside.inc CONTENT "R\"names(@names@)names\"\n" @ONLY)
target_include_directories(sbx_journal PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
