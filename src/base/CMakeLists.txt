sbx_module(base)
target_compile_definitions(sbx_base PUBLIC SBX_VERSION="${PROJECT_VERSION}" SBX_HELPER_DIR="${SBX_HELPER_DIR}")
