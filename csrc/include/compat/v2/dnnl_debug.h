#include "dnnl.h"
