#include "tensor/spatial.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

void check_range(const char* name, int axis, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) {
    refuse(name, ": got ", value, " for the ", axis_name(axis), "; expected ", least, " to ", most);
  }
}

}  // namespace

TensorNames::TensorNames(prop_kind propagation) {
  const bool of_weights =
      propagation == prop_kind::backward_weights || propagation == prop_kind::backward_bias;
  src = propagation == prop_kind::backward_data ? "diff_src" : "src";
  weights = of_weights ? "diff_weights" : "weights";
  bias = of_weights ? "diff_bias" : "bias";
  dst = is_forward(propagation) ? "dst" : "diff_dst";
}

void check_data(const TensorDesc& desc, const char* name) {
  check(desc, name);
  if (desc.rank < 3 || desc.rank > 5 || desc.format == Format::packed) {
    refuse(name, ": got ", describe(desc),
           "; expected a batch, channels and 1 to 3 spatial axes, not packed");
  }
  for (int axis = 2; axis < desc.rank; ++axis) {
    check_range(name, axis + 3 - desc.rank, desc.dims[axis], 1, kMaxExtent);
  }
}

void validate_data(TensorDesc& src, TensorDesc& dst, prop_kind propagation) {
  const TensorNames names(propagation);
  check_data(src, names.src);
  check_data(dst, names.dst);
  if (dst.rank != src.rank || dst.dims[0] != src.dims[0]) {
    refuse(names.dst, ": got sizes ", describe(dst.sizes()), "; expected the rank and batch size of ",
           names.src, ", which has ", describe(src.sizes()));
  }
  settle_layouts(src, dst);
  validate(src, names.src);
  validate(dst, names.dst);
}

void validate_channelwise(TensorDesc& src, TensorDesc& dst, prop_kind propagation, bool keeps_s64) {
  if (!is_forward(propagation) && propagation != prop_kind::backward_data) {
    refuse("prop_kind: got ", name_of(propagation),
           "; expected forward_training, forward_inference or backward_data");
  }
  validate_data(src, dst, propagation);
  const TensorNames names(propagation);
  if (dst.dims[1] != src.dims[1]) {
    refuse(names.dst, ": got ", dst.dims[1], " channels; expected the ", src.dims[1], " of ", names.src);
  }
  const auto decline_types = [&](const char* expected) {
    decline(names.src, " and ", names.dst, ": got ", name_of(src.type), " and ", name_of(dst.type),
            "; expected ", expected);
  };
  if (!is_forward(propagation) && !(is_float(src.type) && is_float(dst.type)))
    decline_types("floating-point types");
  if ((src.type == data_type::s64 || dst.type == data_type::s64) && !(keeps_s64 && src.type == dst.type)) {
    decline_types("s64 only on both sides of a nearest resampling, a maximum or a minimum");
  }
}

void check_padding_mode(padding_mode mode) {
  if (mode < padding_mode::zeros || mode > padding_mode::symmetric)
    refuse("padding_mode: got ", name_of(mode),
           "; expected zeros, reflect, replicate, circular or symmetric");
}

void check_hinted(const TensorDesc& desc, const TensorDesc& hinted, const char* name) {
  if (!std::ranges::equal(desc.sizes(), hinted.sizes())) {
    refuse(name, ": got sizes ", describe(desc.sizes()), "; expected the hint's ", describe(hinted.sizes()));
  }
}

Spatial spatial_sizes(const TensorDesc& desc, int spatial_rank) {
  Spatial sizes{1, 1, 1};
  std::ranges::copy(desc.sizes().last(spatial_rank), sizes.end() - spatial_rank);
  return sizes;
}

const char* axis_name(int axis) { return axis == 0 ? "depth" : axis == 1 ? "height" : "width"; }

int64_t WindowAxis::windows() const {
  const int64_t room = inputs + before + after - extent();
  if (!ceil_mode) return floor_div(room, stride) + 1;
  const int64_t last = ceil_div(room, stride);
  return last * stride >= inputs + before ? last : last + 1;
}

void WindowAxis::check_ranges(int axis, bool used) const {
  const int64_t spare = used ? kMaxExtent - 1 : 0;
  check_range("kernel", axis, kernel, 1, 1 + spare);
  check_range("strides", axis, stride, 1, 1 + spare);
  const auto dilation = static_cast<int64_t>(static_cast<uint64_t>(step) - 1);
  check_range("dilation", axis, dilation, 0, used ? kMaxExtent : 0);
  check_range("padding_l", axis, before, 0, used ? kMaxExtent : 0);
  if (!used) check_range("padding_r", axis, after, 0, 0);
}

void WindowAxis::check_after(int axis, int64_t least) const {
  check_range("padding_r", axis, after, least, kMaxExtent);
}

void WindowAxis::check_padded_size(int axis) const {
  check_range("size with padding", axis, inputs + before + std::max<int64_t>(after, 0), 1, kMaxExtent);
}

void WindowAxis::check_outputs(int axis, const char* input_name, const char* output_name) const {
  const int64_t expected = windows();
  if (outputs == expected) return;
  WindowAxis other_convention = *this;
  other_convention.step = std::max<int64_t>(step - 1, 1);
  const std::string hint =
      other_convention.windows() == outputs
          ? concat(". A dilation of 0 means dense here, not 1: these sizes fit a dilation of ", step - 2)
          : "";
  const std::string window =
      concat("kernel ", kernel, ", stride ", stride, ", dilation ", step - 1, " and padding (", before, ", ",
             after, ")", ceil_mode ? " in ceil mode" : "");
  if (expected < 1) {
    refuse(input_name, ": no window fits its ", axis_name(axis), " of ", inputs, " with ", window,
           "; expected at least ", extent() - before - after, hint);
  }
  refuse(output_name, ": got a ", axis_name(axis), " of ", outputs, "; expected ", expected, ", from the ",
         inputs, " of ", input_name, " with ", window, hint);
}

}  // namespace stridewise::impl
