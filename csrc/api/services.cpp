// oneDNN v3's service functions, which compat/v3/dnnl.h calls.
#include "stridewise/services.h"

#include <algorithm>

#include "base/cpu.hpp"
#include "stridewise/engine.hpp"

using stridewise::status;

int stridewise_v3_set_verbose(int level) { return static_cast<int>(stridewise::set_verbose(level)); }

#if defined(__x86_64__)

int stridewise_v3_set_max_cpu_isa(int isa) {
  const char* name = nullptr;
  for (const stridewise::impl::IsaLevel& level : stridewise::impl::isa_levels()) {
    if (isa == 0 || isa >= level.onednn_isa) name = level.name;
  }
  if (name == nullptr) return static_cast<int>(status::invalid_arguments);
  stridewise::set_max_isa(name);
  return static_cast<int>(status::success);
}

int stridewise_v3_get_effective_cpu_isa() {
  // The next levels promise VNNI and then BF16, and our highest needs only one of the two.
  constexpr int kAvx512Core = 0x27;
  try {
    return std::min(stridewise::impl::current_isa_level().onednn_isa, kAvx512Core);
  } catch (const stridewise::error&) {
    return 0;  // A bad STRIDEWISE_MAX_ISA, which the first plan reports.
  }
}

#else

int stridewise_v3_set_max_cpu_isa(int isa) {
  return static_cast<int>(isa == 0 ? status::success : status::unimplemented);
}

int stridewise_v3_get_effective_cpu_isa() { return 0; }

#endif
