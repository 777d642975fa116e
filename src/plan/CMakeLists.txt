find_library(SECCOMP_ARCHIVE libseccomp.a REQUIRED)
sbx_module(plan USES rules)
target_link_libraries(sbx_plan PUBLIC ${SECCOMP_ARCHIVE})

# Compiling a filter takes longer than the rest of a start, so the usual ones are compiled here.
add_executable(compile_filters main.cpp filter.cpp supervisor_syscalls.cpp syscall_table.cpp)
set_target_properties(compile_filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(compile_filters PRIVATE sbx_rules ${SECCOMP_ARCHIVE})
if(CMAKE_CROSSCOMPILING)
  target_link_options(compile_filters PRIVATE -static-pie)
endif()
add_custom_command(OUTPUT usual_filters.cpp COMMAND compile_filters usual_filters.cpp DEPENDS compile_filters)
target_sources(sbx_plan PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/usual_filters.cpp)
