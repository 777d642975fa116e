sbx_module(shim USES sbx_base)
