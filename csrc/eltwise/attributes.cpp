#include "eltwise/attributes.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "eltwise/kernels.hpp"
#include "tensor/names.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl {
namespace {

/// The kernels' own lists say what exists: they are asked to compute nothing.
bool has_kernel(PostOp::Kind kind, algorithm function) {
  return eltwise::kernels(Isa::portable).f32[static_cast<int>(kind)]({.function = function});
}

void check_bits(int mask, int allowed, const std::string& name) {
  if (mask >= 0 && (mask & ~allowed) == 0) return;
  refuse(name, ": got the mask ", mask, ", expected 0", allowed == 0 ? "" : concat(" or bits of ", allowed));
}

void validate_operand(TensorDesc& operand, const TensorDesc& dst, const std::string& name) {
  validate(operand, name.c_str());
  const auto fits = [](int64_t size, int64_t dst_size) { return size == dst_size || size == 1; };
  if (!std::ranges::equal(operand.sizes(), dst.sizes(), fits)) {
    refuse(name, ": got the sizes ", describe(operand.sizes()), ", expected dst's ", describe(dst.sizes()),
           ", or 1 on axes that broadcast");
  }
  if (operand.format == Format::any) {
    operand = dense_desc(operand, dst.blocked() ? channels_last_order(dst.rank) : storage_order(dst));
  }
  if (operand.format != Format::strided)
    refuse(name, ": got ", describe(operand), ", expected a strided layout");
}

void validate_post_op(PostOp& op, const TensorDesc& dst, const Allowed& allowed, const std::string& name) {
  const auto require = [&](bool taken, const char* kind) {
    if (!taken) decline(name, ": got ", kind, " post-op, which ", allowed.primitive, " does not take");
  };
  switch (op.kind) {
    case PostOp::Kind::sum:
      require(allowed.sum, "a sum");
      if (op.sum_type != data_type::undef && size_of(op.sum_type) != size_of(dst.type)) {
        refuse(name, ": got the sum's data type ", name_of(op.sum_type),
               ", expected one of the size of dst's ", name_of(dst.type));
      }
      op.operand = {};
      return;
    case PostOp::Kind::eltwise:
      require(allowed.functions, "an eltwise");
      check_eltwise(op.function, op.alpha, op.beta, name);
      op.operand = {};
      return;
    case PostOp::Kind::binary:
      require(allowed.functions, "a binary");
      if (!is_binary(op.function))
        refuse(name, ": got ", name_of(op.function), ", expected a binary algorithm");
      return validate_operand(op.operand, dst, name + " operand");
    case PostOp::Kind::prelu:
      require(allowed.functions, "a prelu");
      check_bits(op.mask, all_axes(dst), name);
      op.operand = dense_desc(masked_desc(dst, op.mask, data_type::f32), channels_last_order(dst.rank));
      return;
  }
  refuse(name, ": got the kind ", static_cast<int>(op.kind), ", expected sum, eltwise, binary or prelu");
}

}  // namespace

bool has_derivative(algorithm function) {
  return eltwise::kernels(Isa::portable).derivative[0]({.function = function});
}

bool is_eltwise(algorithm function) { return has_kernel(PostOp::Kind::eltwise, function); }

std::optional<Limits> limits_of(algorithm function, double alpha, double beta) {
  if (function == algorithm::eltwise_relu && alpha == 0) return Limits{0, HUGE_VALF};
  if (function != algorithm::eltwise_clamp) return std::nullopt;
  return Limits{static_cast<float>(alpha), static_cast<float>(beta)};
}

bool is_binary(algorithm function) { return has_kernel(PostOp::Kind::binary, function); }

void check_eltwise(algorithm function, double alpha, double beta, const std::string& name) {
  if (!is_eltwise(function)) refuse(name, ": got ", name_of(function), ", expected an eltwise algorithm");
  const bool clips = function == algorithm::eltwise_clamp || is_clip(function) ||
                     function == algorithm::eltwise_clip_v2_use_dst_for_bwd;
  if (clips && !(alpha <= beta)) {
    refuse(name, ": got ", name_of(function), " from ", alpha, " to ", beta, ", expected alpha <= beta");
  }
  if (function == algorithm::eltwise_soft_relu && alpha == 0) {
    refuse(name, ": got eltwise_soft_relu with alpha 0, expected a divisor (1 gives softplus)");
  }
}

TensorDesc masked_desc(const TensorDesc& tensor, int mask, data_type type) {
  TensorDesc shape = tensor;
  shape.type = type;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if ((mask >> axis & 1) == 0) shape.dims[axis] = 1;
  }
  return dense_desc(shape, row_major_order());
}

int64_t masked_count(const TensorDesc& tensor, int mask) {
  return element_count(masked_desc(tensor, mask, data_type::u8));
}

void validate(Attributes& attributes, const TensorDesc& dst, const Allowed& allowed) {
  const auto check_mask = [&](int mask, int bits, const char* name) {
    if (mask == kNoMask) return;
    if (bits == kNoMask) decline("attr: got ", name, ", which ", allowed.primitive, " does not take");
    // Weights may have one axis more.
    check_bits(mask, 2 * all_axes(dst) + 1, concat("attr's ", name));
    if ((mask & ~bits) != 0)
      decline("attr's ", name, ": got the mask ", mask, ", expected 0",
              bits == 0 ? "" : concat(" or bits of ", bits));
  };
  check_mask(attributes.src_scales, allowed.src_scales, "src scales");
  check_mask(attributes.weights_scales, allowed.weights_scales, "weights scales");
  check_mask(attributes.dst_scales, allowed.dst_scales, "dst scales");
  check_mask(attributes.src_zero_points, allowed.src_zero_points, "src zero points");
  check_mask(attributes.dst_zero_points, allowed.dst_zero_points, "dst zero points");
  if (std::ssize(attributes.post_ops) > kMaxPostOps) {
    refuse("attr: got ", attributes.post_ops.size(), " post-ops, expected at most ", kMaxPostOps);
  }
  int place = 0;
  for (PostOp& op : attributes.post_ops)
    validate_post_op(op, dst, allowed, "post-op " + std::to_string(place++));
}

}  // namespace stridewise::impl
