#include "dnnl.hpp"
