// Whether a tensor is in cache. Its size cannot tell, since that depends on what ran before and on who else
// uses L3.
#pragma once

#include "tensor/view.hpp"

namespace stridewise::impl {

/// In bytes of source and result. A smaller problem would notice the 0.1 us that a probe takes.
inline constexpr int64_t kSmallestProbed = 512 << 10;

/// Times a few loads, to tell whether part of a tensor has to come from memory. It may be wrong, so it must
/// decide only about speed.
bool is_cold_source(const View& view, const Index& size);

/// The same for a tensor that is about to be written. Its contents stay as they are.
bool is_cold_result(const View& view, const Index& size);

}  // namespace stridewise::impl
