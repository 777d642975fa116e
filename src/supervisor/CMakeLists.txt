sbx_module(supervisor USES protocol shim)
sbx_program(sbx-supervisor ${SBX_HELPER_DIR} main.cpp sbx_supervisor)
