#include "../../dnnl_threadpool_iface.hpp"
