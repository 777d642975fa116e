# Programs for the end-to-end tests. None is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(as-host as_host.cpp)
target_link_libraries(as-host PRIVATE sbx_base seccomp)

add_executable(file-calls file_calls/arena.cpp file_calls/main.cpp file_calls/sequence.cpp)
target_link_libraries(file-calls PRIVATE sbx_base)

add_executable(rogue-supervisor rogue_supervisor.cpp)
target_link_libraries(rogue-supervisor PRIVATE sbx_rules)

# Each program that can be a monitor, linked once more with a limit on the Landlock ABI that the tests can set. The real
# programs have no such switch.
if(TARGET sbx)
  foreach(program sbx sbx-shell)
    add_executable(${program}-any-abi abi_limit.cpp $<TARGET_OBJECTS:${program}>)
    foreach(property LINK_LIBRARIES LINK_OPTIONS)
      get_target_property(value ${program} ${property})
      set_target_properties(${program}-any-abi PROPERTIES ${property} "${value}")
    endforeach()
  endforeach()
endif()
