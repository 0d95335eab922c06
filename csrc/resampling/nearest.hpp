// Nearest resampling, which moves pixels without looking at them.
#pragma once

#include "separable/pipeline.hpp"

namespace stridewise::impl::resampling {

/// Every output of the tables has one tap.
std::unique_ptr<Operation> make_nearest(separable::Ends ends, separable::Tables tables,
                                        const separable::Plan& plan);

}  // namespace stridewise::impl::resampling
