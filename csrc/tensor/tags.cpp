#include "tensor/tags.hpp"

#include <string_view>
#include <utility>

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
    default: refuse("format_tag: got ", tag, "; expected one of memory::format_tag");
  }
}

}  // namespace

TensorDesc tagged_desc(const TensorDesc& shape, int tag) {
  const std::string_view spelling = spelling_of(tag);
  AxisOrder order{};
  int rank = 0;
  Blocks blocks;
  for (int count = 0, size = 0; const char letter : spelling) {
    if (letter <= '9') {
      size = 10 * size + (letter - '0');
    } else if (size == 0) {
      order[rank++] = letter - (letter < 'a' ? 'A' : 'a');
    } else {
      blocks.sizes[count] = std::exchange(size, 0);
      blocks.axes[count++] = letter - 'a';
    }
  }
  if (rank != shape.rank) {
    refuse("format_tag: got ", spelling, ", which has ", rank, " axes; expected ", shape.rank,
           ", for the sizes ", describe(shape.sizes()));
  }
  return laid_out(shape, order, blocks);
}

std::string spelling_of(const Blocks& blocks) {
  std::string spelling;
  for (int i = 0; i < blocks.count(); ++i)
    spelling += concat(blocks.sizes[i], static_cast<char>('a' + blocks.axes[i]));
  return spelling;
}

std::string spelling_of(const TensorDesc& desc) {
  TensorDesc dense = dense_like(desc, desc);
  dense.offset = desc.offset;
  if (dense != desc) return {};
  const AxisOrder order = storage_order(desc);
  std::string spelling;
  for (int i = 0; i < desc.rank; ++i) {
    spelling += static_cast<char>((desc.blocks().along(order[i]) > 1 ? 'A' : 'a') + order[i]);
  }
  return spelling + spelling_of(desc.blocks());
}

}  // namespace stridewise::impl
