/* Stored plans for C programs, as in plans.hpp. Each function returns 0, or -1 with stridewise_last_error().
 */
#ifndef STRIDEWISE_PLANS_H
#define STRIDEWISE_PLANS_H

#include "last_error.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Until stridewise_end_tuning, each new problem on any thread is tuned for about so long. */
int stridewise_begin_tuning(double seconds);
int stridewise_end_tuning(void);

int stridewise_save_plans(const char* path);
int stridewise_load_plans(const char* path);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
