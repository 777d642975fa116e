sbx_module(shim USES base)
