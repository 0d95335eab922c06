// Max pooling that records the places of its maxima, and its backward pass.
#pragma once

#include "pooling/windows.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::pooling {

std::unique_ptr<Operation> make_places(separable::Ends ends, separable::Tables tables,
                                       std::array<Labels, 3> labels, const TensorDesc& workspace,
                                       const separable::Plan& plan);

}  // namespace stridewise::impl::pooling
