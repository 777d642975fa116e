set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
find_package(nlohmann_json REQUIRED)

add_subdirectory(language)
sbx_module(profile USES rules EXCEPT "^language/")
target_link_libraries(sbx_profile PUBLIC sbx_language nlohmann_json::nlohmann_json PRIVATE Boost::program_options)

# The built-in profiles and tools are parsed here, so that a run with one of them parses nothing.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml ${PROJECT_SOURCE_DIR}/profiles/tools/*.toml
     ${PROJECT_SOURCE_DIR}/profiles/agents/*.toml)
add_custom_command(OUTPUT built_in_profiles.cpp COMMAND compile_profiles built_in_profiles.cpp ${profiles}
                   DEPENDS compile_profiles ${profiles} VERBATIM)
target_sources(sbx_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_profiles.cpp)

# A script beside a tool's file stands in front of that tool. Each has a folder of its own, to go on PATH alone.
file(GLOB wrappers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/tools/*.sh)
set(wrapper_folder ${PROJECT_BINARY_DIR}/${SBX_HELPER_DIR}/wrappers)
foreach(wrapper ${wrappers})
  get_filename_component(name ${wrapper} NAME_WE)
  configure_file(${wrapper} ${wrapper_folder}/${name}/${name} COPYONLY)
endforeach()
install(DIRECTORY ${wrapper_folder} DESTINATION ${SBX_HELPER_DIR} USE_SOURCE_PERMISSIONS)
