#include "../../dnnl_version.h"
