// The inner loops of post-ops and of the eltwise primitive.
#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "stridewise/types.hpp"

namespace stridewise::impl::eltwise {

/// `count` rows of `length` neighbouring values, of the kernel's type. Strides lead from row to row, in
/// elements. `out` may be `in` or `operand`, and otherwise shares nothing with them.
struct EltwiseArgs {
  int64_t count = 0;
  int64_t length = 0;
  void* out = nullptr;
  const void* in = nullptr;
  const void* operand = nullptr;
  int64_t out_stride = 0;
  int64_t in_stride = 0;
  int64_t operand_stride = 0;
  /// Whether a row of the operand is one value.
  bool broadcast = false;
  algorithm function = algorithm::undef;
  /// The f32 kernels round these.
  double alpha = 0;
  double beta = 0;
};

/// Returns false, having done nothing, if `function` is not of the kernel's kind.
using EltwiseKernel = bool (*)(const EltwiseArgs& rows);

struct EltwiseKernels {
  /// By PostOp::Kind.
  EltwiseKernel f32[4];
  EltwiseKernel f64[4];
  /// Of an eltwise function, in f32 and f64.
  EltwiseKernel derivative[2];
};

SW_DECLARE_KERNELS(EltwiseKernels, kernels)

}  // namespace stridewise::impl::eltwise
