sbx_module(host USES sbx_base)
