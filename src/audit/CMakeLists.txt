find_package(nlohmann_json REQUIRED)
sbx_module(audit USES sbx_policy nlohmann_json::nlohmann_json)
