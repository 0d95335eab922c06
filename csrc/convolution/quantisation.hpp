// A call's scales, zero points and bias, in the form that the kernels and the epilogue read.
#pragma once

#include "convolution/problem.hpp"
#include "eltwise/epilogue.hpp"

namespace stridewise::impl::convolution {

/// Per-channel values are followed by this much padding, so that any instruction set can load a whole vector.
inline constexpr int64_t kWidestLanes = traits(Isa::avx512).vector_bytes / 4;

/// The bias as contiguous values of `type`.
std::byte* dense_bias(Scratch& scratch, Isa isa, const TensorDesc& bias, void* data, data_type type);

/// Puts an integer convolution's scales and bias ahead of the epilogue's steps, since they apply to exact
/// sums.
void bind_scales(Scratch& scratch, const Problem& problem, const Arguments& arguments, Epilogue& epilogue);

/// One for each source channel, padded, or null if all are zero.
const int32_t* bind_zero_points(Scratch& scratch, const Problem& problem, const Arguments& arguments);

}  // namespace stridewise::impl::convolution
