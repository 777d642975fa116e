sbx_module(cli USES hook migrate)
sbx_program(sbx bin main.cpp sbx_cli)
add_dependencies(sbx sbx-supervisor)
sbx_program(sbx-shim bin shim/main.cpp sbx_shim sbx_plan)
