#include "../../dnnl.h"
