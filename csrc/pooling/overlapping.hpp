// Places of maxima in windows that overlap a great deal, at a cost that does not grow with the window.
#pragma once

#include "pooling/plan.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::pooling {

/// Whether these are the better way for a problem that records places.
bool overlaps_much(const Problem& problem);

/// Forward: a separable maximum of keys.
std::unique_ptr<Operation> make_keyed(const Problem& problem, separable::Ends ends, separable::Tables tables,
                                      const Plan& plan);

/// Backward: each gradient is added at its recorded place.
std::unique_ptr<Operation> make_scatter(const Problem& problem, separable::Ends ends,
                                        separable::Tables tables, const Plan& plan);

}  // namespace stridewise::impl::pooling
