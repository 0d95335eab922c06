// What planners know about the processor.
#pragma once

#include <cstdint>
#include <span>

#include "base/isa.hpp"

namespace stridewise::impl {

struct Cpu {
  Isa isa = Isa::portable;
  // Extras on top of avx512.
  bool vnni = false;
  bool bf16 = false;
  /// VNNI at the width of avx2, which is another extension.
  bool avx_vnni = false;
  /// Whether vdpbf16ps beats widening to f32. It ranks plans and excludes none.
  bool fast_bf16 = false;
  /// Whether non-temporal stores are faster than ordinary ones for one core writing to memory.
  bool fast_streaming = false;
  /// Whether a masked load leaves the FMAs' ports alone. Sliding then gains a tenth from using them
  /// throughout.
  bool cheap_masks = false;
  int64_t l2_bytes = int64_t{1} << 20;
  int64_t l3_bytes = int64_t{32} << 20;
};

/// This machine, under the current ISA cap.
Cpu host_cpu();

/// A value of the ISA cap.
struct IsaLevel {
  const char* name;
  Isa isa;
  /// Whether it allows VNNI and BF16.
  bool has_extras;
  /// On x86-64, the lowest `dnnl_cpu_isa_t` that allows it.
  int onednn_isa;
};

/// Those of this architecture, in rising order.
std::span<const IsaLevel> isa_levels();

/// The level of `host_cpu()`.
const IsaLevel& current_isa_level();

}  // namespace stridewise::impl
