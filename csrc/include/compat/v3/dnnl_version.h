#include "dnnl_debug.h"
