set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
find_package(nlohmann_json REQUIRED)

add_subdirectory(language)
sbx_module(profile USES rules EXCEPT "^language/")
target_link_libraries(sbx_profile PUBLIC sbx_language nlohmann_json::nlohmann_json PRIVATE Boost::program_options)

# The built-in profiles and tools are parsed here, so that a run with one of them parses nothing.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml ${PROJECT_SOURCE_DIR}/profiles/tools/*.toml)
add_custom_command(OUTPUT built_in_profiles.cpp COMMAND compile_profiles built_in_profiles.cpp ${profiles}
                   DEPENDS compile_profiles ${profiles} VERBATIM)
target_sources(sbx_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.cpp)
