#include "arrays/geometry.hpp"

#include "arrays/axes.hpp"
#include "base/arithmetic.hpp"
#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise {
namespace {

using impl::kMaxExtent;
using impl::refuse;

memory::dims checked(const per_axis& values, size_t rank, const char* name, int64_t least) {
  for (const int64_t value : values) {
    if (value < least || value > kMaxExtent)
      refuse(name, ": got ", value, "; expected ", least, " to ", kMaxExtent);
  }
  return impl::arrays::spread(values, rank, name);
}

}  // namespace

window_geometry fit_windows(const memory::dims& inputs, const pool_options& options,
                            const per_axis& output_padding) {
  const size_t rank = inputs.size();
  const padding::rule_t rule = options.padding.rule;
  const bool is_given = rule == padding::given, is_transposed = !output_padding.empty();
  window_geometry windows{
      memory::dims(rank),
      checked(options.kernel, rank, "kernel", 1),
      checked(options.stride.empty() ? options.kernel : options.stride, rank, "stride", 1),
      checked(options.dilation, rank, "dilation", 1),
      is_given ? checked(options.padding.before, rank, "padding", 0) : memory::dims(rank),
      is_given ? checked(options.padding.after, rank, "padding", 0) : memory::dims(rank)};
  const memory::dims extras =
      is_transposed ? checked(output_padding, rank, "output_padding", 0) : memory::dims();
  for (size_t i = 0; i < rank; ++i) {
    if (inputs[i] < 0 || inputs[i] > kMaxExtent)
      refuse("x: got the spatial sizes ", impl::describe(inputs), "; expected at most ", kMaxExtent);
    const int64_t stride = windows.stride[i], extra = is_transposed ? extras[i] : 0;
    impl::WindowAxis axis{inputs[i],           0,
                          windows.kernel[i],   stride,
                          windows.dilation[i], windows.before[i],
                          windows.after[i],    options.ceil_mode};
    if (extra >= std::max(stride, axis.step))
      refuse("output_padding: got ", extra, "; expected less than the stride or the dilation");
    if (rule == padding::full) {
      axis.before = axis.after = axis.extent() - 1;
    } else if (!is_given) {
      const int64_t total =
          is_transposed ? axis.extent() + extra - stride
                        : std::max<int64_t>(axis.extent() - 1 - impl::floor_mod(inputs[i] - 1, stride), 0);
      axis.before = std::max<int64_t>(total + (rule == padding::same_lower ? 1 : 0), 0) / 2;
      axis.after = total - axis.before;
    }
    if (std::max(axis.before, axis.after) > kMaxExtent)
      refuse("padding: got (", axis.before, ", ", axis.after, "); expected at most ", kMaxExtent);
    const int64_t count = is_transposed
                              ? (inputs[i] - 1) * stride + axis.extent() - axis.before - axis.after + extra
                              : axis.windows();
    if (count < 1 || count > kMaxExtent || inputs[i] == 0) {
      refuse("x: ", count > kMaxExtent ? "too many windows fit" : "no window fits", " its axis ", i,
             " in space, of size ", inputs[i], ", with kernel ", axis.kernel, ", stride ", stride,
             ", dilation ", axis.step, " and padding (", axis.before, ", ", axis.after, ")");
    }
    windows.outputs[i] = count;
    windows.before[i] = axis.before;
    windows.after[i] = axis.after - extra;
  }
  return windows;
}

}  // namespace stridewise
