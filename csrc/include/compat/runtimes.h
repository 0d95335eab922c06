/* oneDNN's build configuration. Programs test these in #if, where an undefined name would equal any other. */
#ifndef STRIDEWISE_COMPAT_RUNTIMES_H
#define STRIDEWISE_COMPAT_RUNTIMES_H

#define DNNL_RUNTIME_NONE 0u
#define DNNL_RUNTIME_SEQ 1u
#define DNNL_RUNTIME_OMP 2u
#define DNNL_RUNTIME_TBB 4u
#define DNNL_RUNTIME_THREADPOOL 8u
#define DNNL_RUNTIME_OCL 256u
#define DNNL_RUNTIME_SYCL 512u
#define DNNL_RUNTIME_ZE 1024u

/* The library's threads need nothing from the program, which is what SEQ tells it. One that brings its own
 * pool may define this as DNNL_RUNTIME_THREADPOOL. */
#ifndef DNNL_CPU_THREADING_RUNTIME
#define DNNL_CPU_THREADING_RUNTIME 1u
#endif
#define DNNL_CPU_RUNTIME DNNL_CPU_THREADING_RUNTIME
#define DNNL_GPU_RUNTIME 0u

#endif
