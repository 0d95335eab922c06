#include "mkldnn.h"
