// Backward max pooling that adds each gradient at its recorded place, at a cost that does not grow with the
// window.
#pragma once

#include "pooling/plan.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::pooling {

/// Whether that beats gathering, which takes a vector at a time but visits every window over each input.
bool prefers_scatter(const Problem& problem, Isa isa);

std::unique_ptr<Operation> make_scatter(const Problem& problem, separable::Ends ends,
                                        separable::Tables tables, const Plan& plan);

}  // namespace stridewise::impl::pooling
