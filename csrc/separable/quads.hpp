// The stage for bytes that are clipped after each pass, as Pillow's and PyTorch's are.
#pragma once

#include "separable/pass.hpp"

namespace stridewise::impl::separable {

/// A faster stage with the same results as `make_pass` would give, or null where there is none.
std::unique_ptr<Stage> make_quad_pass(const PassSpec& spec, const Frame& frame, const Table& table);

}  // namespace stridewise::impl::separable
