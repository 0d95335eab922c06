#include <algorithm>

#include "problems.hpp"

using namespace stridewise;

namespace {

/// Every argument that the primitive takes.
std::vector<std::pair<int, memory::desc>> arguments_of(const primitive_desc& pd) {
  std::vector numbers{DNNL_ARG_SRC,      DNNL_ARG_DST,          DNNL_ARG_WEIGHTS,
                      DNNL_ARG_BIAS,     DNNL_ARG_WORKSPACE,    DNNL_ARG_DIFF_SRC,
                      DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS};
  for (const int arg : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
    numbers.insert(numbers.end(), {DNNL_ARG_ATTR_SCALES | arg, DNNL_ARG_ATTR_ZERO_POINTS | arg});
  for (int i = 0; i < pd.get_primitive_attr().get_post_ops().len(); ++i) {
    const int post_op = DNNL_ARG_ATTR_MULTIPLE_POST_OP(i);
    numbers.insert(numbers.end(), {post_op | DNNL_ARG_SRC_1, post_op | DNNL_ARG_WEIGHTS});
  }
  std::vector<std::pair<int, memory::desc>> arguments;
  for (const int arg : numbers) {
    if (const memory::desc desc = pd.query_md(query::exec_arg_md, arg); !desc.is_zero())
      arguments.emplace_back(arg, desc);
  }
  return arguments;
}

/// Finite in every floating-point type, so that no result hangs on a NaN's payload.
std::vector<uint8_t> noise(size_t size, int arg) {
  std::vector<uint8_t> bytes(size);
  uint32_t state = arg;
  for (size_t i = 0; i < size; ++i) {
    state = state * 1664525 + 1013904223;
    bytes[i] = i % 2 == 0 ? state >> 24 : 0x38 | (state >> 24 & 0x83);
    if ((arg & DNNL_ARG_ATTR_ZERO_POINTS) != 0) bytes[i] = i % 4 == 0 ? state >> 25 : 0;
  }
  return bytes;
}

double volume(const memory::dims& sizes, size_t first = 0) {
  double product = 1;
  for (size_t axis = first; axis < sizes.size(); ++axis) product *= static_cast<double>(sizes[axis]);
  return product;
}

}  // namespace

bool is_small(const primitive_desc& pd) {
  double pixels = 0;
  double weights = volume(pd.get_kernel());
  for (const auto& [arg, desc] : arguments_of(pd)) {
    if (desc.get_extent() > 4 << 20) return false;
    const memory::dims sizes = desc.get_dims();
    if (arg == DNNL_ARG_WEIGHTS || arg == DNNL_ARG_DIFF_WEIGHTS) {
      weights = volume(sizes);
    } else {
      pixels = std::max(pixels, volume(sizes, 2) * static_cast<double>(sizes[0]));
    }
  }
  for (const memory::dims& values :
       {pd.get_padding_l(), pd.get_padding_r(), pd.get_strides(), pd.get_dilations()}) {
    if (std::ranges::any_of(values, [](int64_t value) { return value > 4096; })) return false;
  }
  return pixels * weights < 2e7;
}

std::vector<uint8_t> run(const primitive& primitive) {
  const primitive_desc pd = primitive.get_primitive_desc();
  const engine cpu = pd.get_engine();
  const stream strm(cpu);
  std::unordered_map<int, std::vector<uint8_t>> buffers;
  std::unordered_map<int, memory> memories;
  const auto arguments = arguments_of(pd);
  for (const auto& [arg, desc] : arguments) {
    std::vector<uint8_t>& buffer = buffers[arg];
    buffer = pd.writes(arg) ? std::vector<uint8_t>(desc.get_extent(), 0xff) : noise(desc.get_extent(), arg);
    const memory& tensor = memories[arg] = memory(desc, cpu, buffer.data());
    if (desc.get_format_kind() == memory::format_kind::opaque && !pd.writes(arg)) {
      const memory::desc plain(desc.get_dims(), desc.get_data_type(), memory::dims());
      std::vector<uint8_t> values = noise(plain.get_extent(), arg);
      const memory source(plain, cpu, values.data());
      reorder(source, tensor).execute(strm, source, tensor);
    }
  }
  primitive.execute(strm, memories);
  std::vector<uint8_t> outputs;
  for (const auto& [arg, desc] : arguments) {
    if (pd.writes(arg)) outputs.insert(outputs.end(), buffers[arg].begin(), buffers[arg].end());
  }
  return outputs;
}
