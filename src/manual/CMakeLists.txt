sbx_module(manual COLD USES cli)
# Runs during the build, and is not installed.
add_executable(write_manuals main.cpp)
target_link_libraries(write_manuals PRIVATE sbx_manual)
if(CMAKE_CROSSCOMPILING)
  target_link_options(write_manuals PRIVATE -static-pie)  # so that the emulator needs no target libraries
endif()
set_target_properties(write_manuals PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} UNITY_BUILD OFF)
