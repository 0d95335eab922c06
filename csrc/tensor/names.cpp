#include "tensor/names.hpp"

#include <vector>

#include "base/error.hpp"
#include "tensor/tags.hpp"

namespace stridewise::impl {

std::string name_among(int value, std::initializer_list<const char*> names) {
  return value >= 0 && value < std::ssize(names) ? names.begin()[value] : std::to_string(value);
}

#define SW_NAME(name, number) \
  if (static_cast<int>(value) == (number)) return #name;
#define SW_NAMES(Enum, LIST)                               \
  std::string name_of(Enum value) {                        \
    LIST(SW_NAME)                                          \
    return name_among(static_cast<int>(value), {"undef"}); \
  }
SW_NAMES(data_type, STRIDEWISE_DATA_TYPES)
SW_NAMES(algorithm, STRIDEWISE_ALGORITHMS)
SW_NAMES(prop_kind, STRIDEWISE_PROP_KINDS)
SW_NAMES(primitive_kind, STRIDEWISE_PRIMITIVE_KINDS)
#undef SW_NAMES
#undef SW_NAME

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

std::string name_of(Isa value) {
  return name_among(static_cast<int>(value), {"portable", "avx2", "avx512", "neon"});
}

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
    if (desc.blocked()) layout += " in blocks of " + spelling_of(desc.blocks());
  }
  return shape + layout + (desc.offset != 0 ? concat(" at offset ", desc.offset) : "");
}

}  // namespace stridewise::impl
