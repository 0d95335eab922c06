// Whether a tensor is in cache.
#pragma once

#include "tensor/view.hpp"

namespace stridewise::impl {

/// In bytes of source and result. A smaller problem would notice the time that `is_cold` takes.
inline constexpr int64_t kSmallestProbed = 512 << 10;

/// Times a few loads, to tell whether part of a tensor has to come from memory. A size cannot tell that,
/// since it depends on what ran before and on who else uses L3. It takes about 0.1 us and may be wrong, so it
/// must decide only about speed.
bool is_cold(const View& view, const Index& size);

}  // namespace stridewise::impl
