// What planners know about the processor.
#pragma once

#include <cstdint>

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
  int64_t l2_bytes = int64_t{1} << 20;
  int64_t l3_bytes = int64_t{32} << 20;
};

/// This machine, under the current ISA cap.
Cpu host_cpu();

}  // namespace stridewise::impl
