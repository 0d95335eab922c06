// A threaded pass over whole tensors of any rank and layout: all that eltwise and reorder do.
#pragma once

#include <memory>
#include <vector>

#include "eltwise/chain.hpp"

namespace stridewise::impl::eltwise {

/// Takes every element of `src` through the chain to `dst`, and zeroes the padding of a blocked `dst`.
std::unique_ptr<Operation> make_sweep(Isa isa, const TensorDesc& dst, const TensorDesc& src,
                                      std::vector<Link> chain);

}  // namespace stridewise::impl::eltwise
