sbx_module(supervisor USES protocol shim journal)
sbx_program(sbx-supervisor ${SBX_HELPER_DIR} main.cpp sbx_supervisor)
