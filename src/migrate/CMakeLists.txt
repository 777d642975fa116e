sbx_module(migrate COLD USES profile)
