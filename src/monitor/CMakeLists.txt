sbx_module(monitor USES profile plan protocol shim journal)
