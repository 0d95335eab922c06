/* What compat/v3/dnnl.h calls. The numbers are oneDNN v3's. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int stridewise_v3_set_verbose(int level);
int stridewise_v3_set_max_cpu_isa(int isa);
int stridewise_v3_get_effective_cpu_isa(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
