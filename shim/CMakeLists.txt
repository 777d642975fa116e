sbx_module(shim USES sbx_base)
sbx_static_program(sbx-shim main.cpp sbx_shim sbx_plan)
