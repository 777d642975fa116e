sbx_module(launch USES sbx_policy)
