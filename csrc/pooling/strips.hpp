// Forward pooling of planes, or of pixels of a few channels, with a small window.
#pragma once

#include "pooling/plan.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::pooling {

bool suits_strips(const Problem& problem, Isa isa);

std::unique_ptr<Operation> make_strips(const Problem& problem, separable::Ends ends, separable::Tables tables,
                                       const Plan& plan);

}  // namespace stridewise::impl::pooling
