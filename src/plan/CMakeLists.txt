find_library(SECCOMP_ARCHIVE libseccomp.a REQUIRED)
sbx_module(plan USES sbx_policy sbx_host ${SECCOMP_ARCHIVE})
