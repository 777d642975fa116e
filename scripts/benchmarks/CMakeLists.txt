add_executable(floor EXCLUDE_FROM_ALL floor.cpp)
target_link_libraries(floor PRIVATE sbx_plan sbx_shim)
target_link_options(floor PRIVATE -static-pie)
set_target_properties(floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

add_executable(timed-supervisor EXCLUDE_FROM_ALL lock_times.cpp ${PROJECT_SOURCE_DIR}/src/supervisor/main.cpp)
target_link_libraries(timed-supervisor PRIVATE sbx_supervisor)
target_link_options(timed-supervisor PRIVATE -static-pie
  LINKER:--wrap=pthread_mutex_lock,--wrap=pthread_mutex_timedlock,--wrap=pthread_mutex_unlock,--wrap=mkdirat)
set_target_properties(timed-supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
