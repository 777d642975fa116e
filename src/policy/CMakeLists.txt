add_subdirectory(language)
sbx_module(policy USES sbx_base sbx_language)

# The built-in profiles are parsed here, so that a run with one of them parses nothing.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
add_custom_command(OUTPUT built_in_profiles.cpp COMMAND compile_profiles built_in_profiles.cpp ${profiles}
                   DEPENDS compile_profiles ${profiles} VERBATIM)
target_sources(sbx_policy PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.cpp)
