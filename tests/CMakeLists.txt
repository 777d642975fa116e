add_subdirectory(unit)
add_subdirectory(sanitizers)
add_subdirectory(e2e/helpers)
add_subdirectory(fuzz)
