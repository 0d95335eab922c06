#include "../../dnnl_threadpool.hpp"
