#include "../../dnnl_types.h"
