#include "../../dnnl_config.h"
