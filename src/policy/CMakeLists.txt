sbx_module(policy USES sbx_base)
