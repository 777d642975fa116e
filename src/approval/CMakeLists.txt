sbx_module(approval USES sbx_audit)
