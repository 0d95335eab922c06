// The hook through which a Sequence records one-line calls.
#pragma once

#include "api/objects.hpp"

namespace stridewise::impl::arrays {

/// If this thread is making a Sequence, adds the call to that and returns true.
bool record(const Primitive& primitive, Arguments& arguments, bool needs_copies);

}  // namespace stridewise::impl::arrays
