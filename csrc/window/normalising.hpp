// Post-ops that subtract a number from each of a picture's channels, and multiply by another.
#pragma once

#include "tensor/operation.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// Whether the post-ops are just that subtraction, that multiplication, or both in that order, in f32 on up
/// to four channels.
bool is_affine(const Problem& problem);

/// Reads the shifts and scales from a call's arguments.
Affine bind_affine(const Problem& problem, const Arguments& arguments);

}  // namespace stridewise::impl::window
