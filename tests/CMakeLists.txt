add_subdirectory(unit)
add_subdirectory(e2e/helpers)
add_subdirectory(fuzz)

get_directory_property(unit_test_programs DIRECTORY unit BUILDSYSTEM_TARGETS)
add_custom_target(unit_tests)
add_dependencies(unit_tests ${unit_test_programs})
