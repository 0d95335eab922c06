// What a primitive does to its results before storing them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/desc.hpp"

namespace stridewise::impl {

struct PostOp {
  enum class Kind { sum = 0, eltwise = 1, binary = 2, prelu = 3 };

  Kind kind = Kind::sum;
  algorithm function = algorithm::undef;
  /// For a sum, `alpha` is the scale. Both hold f32 values, unless they came from `append_eltwise_f64`.
  double alpha = 0;
  double beta = 0;
  int zero_point = 0;
  /// The type that a sum reads the destination as, if not its own.
  data_type sum_type = data_type::undef;
  /// For prelu: the axes along which its weights vary.
  int mask = 0;
  /// For binary and (once validated) prelu: the destination's rank, with size 1 on axes that broadcast.
  TensorDesc operand;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "kind", self.kind);
    visit(2, "algorithm", self.function);
    visit(3, "alpha", self.alpha);
    visit(4, "beta", self.beta);
    visit(5, "zero_point", self.zero_point);
    visit(6, "sum_type", self.sum_type);
    visit(7, "mask", self.mask);
    visit(8, "operand", self.operand);
  }
};

/// A mask has a bit for each axis along which the values vary.
inline constexpr int kNoMask = -1;

inline int all_axes(const TensorDesc& tensor) { return (1 << tensor.rank) - 1; }

struct Attributes {
  std::vector<PostOp> post_ops;
  int src_scales = kNoMask;
  int weights_scales = kNoMask;
  int dst_scales = kNoMask;
  int src_zero_points = kNoMask;
  int dst_zero_points = kNoMask;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "post_ops", self.post_ops);
    visit(2, "src_scales", self.src_scales);
    visit(3, "weights_scales", self.weights_scales);
    visit(4, "dst_scales", self.dst_scales);
    visit(5, "src_zero_points", self.src_zero_points);
    visit(6, "dst_zero_points", self.dst_zero_points);
  }
};

/// Which attributes a primitive takes; by default, none.
struct Allowed {
  /// What errors call the primitive, such as "backward pooling".
  const char* primitive = "this primitive";
  bool sum = false;
  /// Eltwise, binary and prelu post-ops.
  bool functions = false;
  // The bits that each mask may have, or kNoMask where the attribute is refused.
  int src_scales = kNoMask;
  int weights_scales = kNoMask;
  int dst_scales = kNoMask;
  int src_zero_points = kNoMask;
  int dst_zero_points = kNoMask;
};

/// Checks every field against a valid destination whose layout is settled. Gives each `any` operand, and the
/// f32 weights of each prelu (channels-last, as in oneDNN), a descriptor. Validating twice changes nothing.
/// A binary operand may be channel-blocked; `bind_epilogue` needs an unblocked copy of such a one.
void validate(Attributes& attributes, const TensorDesc& dst, const Allowed& allowed);

/// How many scales or zero points `mask` asks for. They are stored in row-major order of the masked axes.
int64_t masked_count(const TensorDesc& tensor, int mask);

/// A dense row-major descriptor of those values, with size 1 on the other axes.
TensorDesc masked_desc(const TensorDesc& tensor, int mask, data_type type);

bool is_eltwise(algorithm function);
bool has_derivative(algorithm function);
bool is_binary(algorithm function);

struct Limits {
  float low, high;
};

/// Those of a function that only limits its values and keeps NaN, as ReLU does.
std::optional<Limits> limits_of(algorithm function, double alpha, double beta);

/// Whether a function limits its values as `eltwise_clamp` does, but drops NaN.
inline bool is_clip(algorithm function) {
  return function == algorithm::eltwise_clip || function == algorithm::eltwise_clip_v2;
}

/// Refuses anything but an eltwise algorithm with parameters that it can use. Errors start with `name`.
void check_eltwise(algorithm function, double alpha, double beta, const std::string& name);

}  // namespace stridewise::impl
