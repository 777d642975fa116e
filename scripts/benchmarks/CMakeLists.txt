add_executable(floor EXCLUDE_FROM_ALL floor.cpp)
target_link_libraries(floor PRIVATE sbx_plan sbx_shim)
target_link_options(floor PRIVATE -static-pie)
set_target_properties(floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
