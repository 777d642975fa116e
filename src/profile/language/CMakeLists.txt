find_package(toml11 REQUIRED)

# A library of its own, since the built-in profiles are parsed with it while sbx is being built.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(sbx_language STATIC ${sources})
target_link_libraries(sbx_language PUBLIC sbx_base PRIVATE toml11::toml11)
set_source_files_properties(toml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Static, so that an emulator can run it in a cross build with no target libraries at hand.
add_executable(compile_profiles main.cpp)
target_link_libraries(compile_profiles PRIVATE sbx_language)
if(CMAKE_CROSSCOMPILING)
  target_link_options(compile_profiles PRIVATE -static-pie)
endif()
set_target_properties(compile_profiles PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
