// Taking a block of values through a chain of steps. It runs on the calling thread.
#pragma once

#include <span>

#include "eltwise/epilogue.hpp"

namespace stridewise::impl::eltwise {

/// Reads `src`, which starts at the box's first element, computes in `work` (f32 or f64), and stores in
/// `box` of `dst`. An element of `dst` may be the one that `src` or an operand has at the same position.
void transform(Isa isa, const View& dst, const Box& box, const View& src, std::span<const Step> steps,
               data_type work);

}  // namespace stridewise::impl::eltwise
