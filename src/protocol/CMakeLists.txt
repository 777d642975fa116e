sbx_layer(protocol USES rules)
add_library(sbx_protocol INTERFACE)
target_link_libraries(sbx_protocol INTERFACE sbx_rules)
