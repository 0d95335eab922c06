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
SW_NAMES(coordinate_mode, STRIDEWISE_COORDINATE_MODES)
SW_NAMES(rounding_mode, STRIDEWISE_ROUNDING_MODES)
SW_NAMES(edge_mode, STRIDEWISE_EDGE_MODES)
SW_NAMES(match_mode, STRIDEWISE_MATCH_MODES)
SW_NAMES(padding_mode, STRIDEWISE_PADDING_MODES)
#undef SW_NAMES
#undef SW_NAME

std::string name_of(Isa value) {
  const int number = static_cast<int>(value);
  return number >= 0 && number < std::ssize(kIsaTraits) ? traits(value).name : std::to_string(number);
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
