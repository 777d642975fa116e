sbx_module(migrate USES profile)
