sbx_module(supervisor USES sbx_policy)
