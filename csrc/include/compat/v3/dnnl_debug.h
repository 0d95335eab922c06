#ifdef __cplusplus
extern "C++" {
#include "dnnl.hpp"
}
#else
#include "dnnl.h"
#endif
