sbx_module(hook USES monitor in_place)
sbx_program(sbx-shell bin main.cpp sbx_hook)
add_dependencies(sbx-shell sbx_bash sbx_zsh sbx_sockets sbx-supervisor)
