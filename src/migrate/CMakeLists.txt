find_package(nlohmann_json REQUIRED)
sbx_module(migrate USES sbx_policy)
target_link_libraries(sbx_migrate PRIVATE nlohmann_json::nlohmann_json)
