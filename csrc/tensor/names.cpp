#include "tensor/names.hpp"

#include <vector>

#include "base/error.hpp"
#include "tensor/tags.hpp"

namespace stridewise::impl {
namespace {

/// Enumerators with consecutive values.
template <class Enum>
struct Run {
  Enum first;
  const char* prefix;
  std::initializer_list<const char*> names;
  const char* suffix = "";
};

template <class Enum>
std::string name_in(Enum value, std::initializer_list<Run<Enum>> runs) {
  for (const Run<Enum>& run : runs) {
    const int64_t place = static_cast<int64_t>(value) - static_cast<int64_t>(run.first);
    if (place >= 0 && place < std::ssize(run.names))
      return concat(run.prefix, run.names.begin()[place], run.suffix);
  }
  return std::to_string(static_cast<int>(value));
}

}  // namespace

std::string name_among(int value, std::initializer_list<const char*> names) {
  return name_in(value, {{0, "", names}});
}

std::string name_of(data_type value) {
  using enum data_type;
  return name_in(value, {{undef, "", {"undef", "f16", "bf16", "f32", "s32", "s8", "u8", "f64"}},
                         {s64, "", {"s64"}},
                         {s16, "", {"s16", "u16", "u32"}}});
}

std::string name_of(algorithm value) {
  using enum algorithm;
  return name_in(
      value,
      {{undef, "", {"undef"}},
       {convolution_direct, "convolution_", {"direct", "winograd", "auto"}},
       {deconvolution_direct, "deconvolution_", {"direct", "winograd", "auto"}},
       {eltwise_relu, "eltwise_", {"relu",   "tanh",      "elu",         "square",   "abs", "sqrt",
                                   "linear", "soft_relu", "hardsigmoid", "logistic", "exp", "gelu_tanh",
                                   "swish",  "log",       "clip",        "clip_v2",  "pow", "gelu_erf",
                                   "round",  "mish",      "hardswish"}},
       {eltwise_relu_use_dst_for_bwd,
        "eltwise_",
        {"relu", "tanh", "elu", "sqrt", "logistic", "exp", "clip_v2"},
        "_use_dst_for_bwd"},
       {eltwise_clamp, "eltwise_", {"clamp"}},
       {pooling_max, "pooling_", {"max"}},
       {pooling_min, "pooling_", {"min"}},
       {pooling_avg_include_padding, "pooling_", {"avg_include_padding"}},
       {pooling_avg_exclude_padding, "pooling_", {"avg_exclude_padding"}},
       {binary_add,
        "binary_",
        {"add", "mul", "max", "min", "div", "sub", "ge", "gt", "le", "lt", "eq", "ne"}},
       {resampling_nearest, "resampling_", {"nearest", "linear"}},
       {resampling_cubic, "resampling_", {"cubic", "lanczos", "area"}}});
}

std::string name_of(prop_kind value) {
  using enum prop_kind;
  return name_in(value, {{undef, "", {"undef"}},
                         {forward_training, "", {"forward_training"}},
                         {forward_inference, "", {"forward_inference"}},
                         {backward, "", {"backward"}},
                         {backward_data, "", {"backward_data"}},
                         {backward_weights, "", {"backward_weights", "backward_bias"}}});
}

std::string name_of(coordinate_mode value) {
  return name_among(static_cast<int>(value), {"half_pixel", "align_corners", "asymmetric",
                                              "pytorch_half_pixel", "half_pixel_symmetric"});
}

std::string name_of(rounding_mode value) {
  return name_among(static_cast<int>(value), {"half_up", "half_down", "floor", "ceil"});
}

std::string name_of(edge_mode value) { return name_among(static_cast<int>(value), {"clamp", "renormalize"}); }

std::string name_of(match_mode value) {
  return name_among(static_cast<int>(value), {"none", "pillow", "torch", "opencv"});
}

std::string name_of(padding_mode value) {
  return name_among(static_cast<int>(value), {"zeros", "reflect", "replicate", "circular", "symmetric"});
}

std::string name_of(Isa value) { return name_among(static_cast<int>(value), {"portable", "avx2", "avx512"}); }

std::string describe(std::span<const int64_t> numbers) {
  std::string text = "[";
  for (const int64_t number : numbers) text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  return text + "]";
}

std::string describe(const TensorDesc& desc) {
  if (!desc.present()) return "a zero descriptor";
  const std::string shape = concat(name_of(desc.type), ' ', describe(desc.sizes()), ' ');
  if (desc.format == Format::packed) {
    std::vector<int64_t> numbers;
    Packing::fields(desc.packing, [&](int, const char*, const auto& field) {
      if constexpr (std::is_integral_v<std::remove_cvref_t<decltype(field)>>) {
        numbers.push_back(field);
      } else {
        numbers.insert(numbers.end(), field.begin(), field.end());
      }
    });
    return shape + "packed as " + describe(numbers);
  }
  if (desc.format != Format::strided) return shape + "any";
  std::string layout = spelling_of(desc);
  if (layout.empty()) {
    layout = "strides " + describe(std::span(desc.strides).first(desc.rank));
    if (desc.blocked()) layout += concat(" in blocks of ", desc.channel_block, " channels");
  }
  return shape + layout + (desc.offset != 0 ? concat(" at offset ", desc.offset) : "");
}

}  // namespace stridewise::impl
