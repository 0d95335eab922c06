// Places of maxima in windows that overlap a great deal, at a cost that does not grow with the window.
#pragma once

#include "pooling/plan.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::pooling {

/// Whether keys are the better way for a forward problem that records places.
bool prefers_keys(const Problem& problem);

std::unique_ptr<Operation> make_keyed(const Problem& problem, separable::Ends ends, separable::Tables tables,
                                      const Plan& plan);

}  // namespace stridewise::impl::pooling
