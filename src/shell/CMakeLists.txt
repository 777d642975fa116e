sbx_module(shell USES sbx_cli sbx_in_place)
sbx_static_program(sbx-shell main.cpp sbx_shell)
sbx_order_code(sbx-shell)
add_dependencies(sbx-shell sbx_bash sbx_zsh)

# A hooked shell leaves two copies of sbx behind.
target_link_libraries(sbx PRIVATE sbx_shell)
