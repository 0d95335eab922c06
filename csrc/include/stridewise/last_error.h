/* Why a call to libstridewise_c failed. Every C header of the library includes this one. */
#ifndef STRIDEWISE_LAST_ERROR_H
#define STRIDEWISE_LAST_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The message of the calling thread's last failure, or "". It lasts until that thread's next failure. */
const char* stridewise_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
