// The log that STRIDEWISE_VERBOSE turns on.
#pragma once

#include "api/objects.hpp"

namespace stridewise::impl {

bool is_verbose();

void log_plan(const PrimitiveDesc& pd);
void log_call(const PrimitiveDesc& pd, double seconds);

}  // namespace stridewise::impl
