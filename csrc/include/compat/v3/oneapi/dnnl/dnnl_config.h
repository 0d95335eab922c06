#include "../../dnnl.hpp"
