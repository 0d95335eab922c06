// What a primitive does to its results before storing them.
#pragma once

#include <vector>

#include "tensor/desc.hpp"

namespace stridewise::impl {

struct PostOp {
  enum class Kind { sum = 0, eltwise = 1, binary = 2, prelu = 3 };

  Kind kind = Kind::sum;
  algorithm function = algorithm::undef;
  /// For a sum, `alpha` is the scale.
  float alpha = 0;
  float beta = 0;
  int zero_point = 0;
  /// The type that a sum reads the destination as, if not its own.
  data_type sum_type = data_type::undef;
  /// For prelu: the axes along which its weights vary.
  int mask = 0;
  /// For binary and (once validated) prelu: the destination's rank, with size 1 on axes that broadcast.
  TensorDesc operand;
};

/// A mask has a bit for each axis along which the values vary.
inline constexpr int kNoMask = -1;

struct Attributes {
  std::vector<PostOp> post_ops;
  int src_scales = kNoMask;
  int weights_scales = kNoMask;
  int dst_scales = kNoMask;
  int src_zero_points = kNoMask;
  int dst_zero_points = kNoMask;
};

}  // namespace stridewise::impl
