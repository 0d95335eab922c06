#include "tensor/tags.hpp"

#include <string_view>

#include "base/error.hpp"
#include "stridewise/format_tags.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

std::string_view spelling_of(int tag) {
  switch (tag) {
#define SW_CASE(name, value) \
  case value: return #name;
    STRIDEWISE_FORMAT_TAGS(SW_CASE)
#undef SW_CASE
    default:
      refuse("format_tag: got ", tag, "; expected a plain tag, or one with channels in blocks of 8 or 16");
  }
}

}  // namespace

TensorDesc tagged_desc(const TensorDesc& shape, int tag) {
  const std::string_view spelling = spelling_of(tag);
  AxisOrder order{};
  int rank = 0;
  int64_t channel_block = 1;
  for (const char letter : spelling) {
    if (letter == '8' || letter == '1') {
      channel_block = letter == '8' ? 8 : 16;
      break;
    }
    order[rank++] = letter == 'B' ? 1 : letter - 'a';
  }
  if (rank != shape.rank) {
    refuse("format_tag: got ", spelling, ", which has ", rank, " axes; expected ", shape.rank,
           ", for the sizes ", describe(shape.sizes()));
  }
  return laid_out(shape, order, channel_block);
}

std::string spelling_of(const TensorDesc& desc) {
  TensorDesc dense = dense_like(desc, desc);
  dense.offset = desc.offset;
  if (dense != desc) return {};
  const AxisOrder order = storage_order(desc);
  std::string spelling;
  for (int i = 0; i < desc.rank; ++i) {
    spelling += order[i] == 1 && desc.blocked() ? 'B' : static_cast<char>('a' + order[i]);
  }
  return desc.blocked() ? concat(spelling, desc.channel_block, 'b') : spelling;
}

}  // namespace stridewise::impl
