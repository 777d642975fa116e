sbx_module(launch USES sbx_plan sbx_supervisor sbx_audit sbx_shim)
