sbx_module(launch USES sbx_plan sbx_supervisor sbx_approval sbx_shim)
