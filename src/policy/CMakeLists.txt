add_subdirectory(language)
sbx_module(policy USES sbx_base sbx_language)

# The built-in profiles and tools are parsed here, so that a run with one of them parses nothing.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml ${PROJECT_SOURCE_DIR}/profiles/tools/*.toml)
add_custom_command(OUTPUT built_in_profiles.cpp COMMAND compile_profiles built_in_profiles.cpp ${profiles}
                   DEPENDS compile_profiles ${profiles} VERBATIM)
target_sources(sbx_policy PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.cpp)

set(names_file ${PROJECT_SOURCE_DIR}/profiles/protected-names.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${names_file})
file(READ ${names_file} names)
file(CONFIGURE OUTPUT protected_names.inc CONTENT "R\"names(@names@)names\"\n" @ONLY)
set_source_files_properties(protected_names.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
