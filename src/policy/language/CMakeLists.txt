find_package(toml11 REQUIRED)
sbx_module(language USES sbx_base)
target_link_libraries(sbx_language PRIVATE toml11::toml11)

# Static, so that an emulator can run it in a cross build with no target libraries at hand.
add_executable(compile_profiles main.cpp)
target_link_libraries(compile_profiles PRIVATE sbx_language)
if(CMAKE_CROSSCOMPILING)
  target_link_options(compile_profiles PRIVATE -static-pie)
endif()
set_target_properties(compile_profiles PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
