#include "arrays/geometry.hpp"

#include "base/arithmetic.hpp"
#include "tensor/names.hpp"

namespace stridewise {
namespace impl::arrays {

SpatialWindows fit(const Spatial& inputs, int rank, const WindowRequest& request) {
  const padding::rule_t rule = request.padding.rule;
  const bool is_given = rule == padding::given, is_transposed = !request.output_padding.empty();
  SpatialWindows windows;
  windows.fill({1, 1, 1, 1, 1, 0, 0});
  for (int i = 0; i < rank; ++i) {
    const auto own = [&](std::span<const int64_t> values, const char* name, int64_t least) {
      check_count(values.size(), rank, name);
      const int64_t value = values[values.size() > 1 ? i : 0];
      if (value < least || value > kMaxExtent)
        refuse(name, ": got ", value, "; expected ", least, " to ", kMaxExtent);
      return value;
    };
    WindowAxis& axis = windows[3 - rank + i];
    axis.inputs = inputs[3 - rank + i];
    if (axis.inputs < 0 || axis.inputs > kMaxExtent)
      refuse("x: got a spatial size of ", axis.inputs, "; expected at most ", kMaxExtent);
    axis.kernel = own(request.kernel, "kernel", 1);
    axis.stride = own(request.stride, "stride", 1);
    axis.step = own(request.dilation, "dilation", 1);
    axis.ceil_mode = request.ceil_mode;
    const int64_t extra = is_transposed ? own(request.output_padding, "output_padding", 0) : 0;
    if (extra >= std::max(axis.stride, axis.step))
      refuse("output_padding: got ", extra, "; expected less than the stride or the dilation");
    if (is_given) {
      if (!request.padding.before.empty()) axis.before = own(request.padding.before, "padding", 0);
      if (!request.padding.after.empty()) axis.after = own(request.padding.after, "padding", 0);
    } else if (rule == padding::full) {
      axis.before = axis.after = axis.extent() - 1;
    } else {
      const int64_t total =
          is_transposed ? axis.extent() + extra - axis.stride
                        : std::max<int64_t>(axis.extent() - 1 - floor_mod(axis.inputs - 1, axis.stride), 0);
      axis.before = std::max<int64_t>(total + (rule == padding::same_lower ? 1 : 0), 0) / 2;
      axis.after = total - axis.before;
    }
    if (std::max(axis.before, axis.after) > kMaxExtent)
      refuse("padding: got (", axis.before, ", ", axis.after, "); expected at most ", kMaxExtent);
    axis.outputs = is_transposed
                       ? (axis.inputs - 1) * axis.stride + axis.extent() - axis.before - axis.after + extra
                       : axis.windows();
    if (axis.outputs < 1 || axis.outputs > kMaxExtent || axis.inputs == 0) {
      refuse("x: ", axis.outputs > kMaxExtent ? "too many windows fit" : "no window fits", " its axis ", i,
             " in space, of size ", axis.inputs, ", with kernel ", axis.kernel, ", stride ", axis.stride,
             ", dilation ", axis.step, " and padding (", axis.before, ", ", axis.after, ")");
    }
    axis.after -= extra;
  }
  return windows;
}

}  // namespace impl::arrays

window_geometry fit_windows(const memory::dims_in& inputs, const pool_options& options,
                            const per_axis& output_padding) {
  if (inputs.empty() || inputs.size() > 3)
    impl::refuse("inputs: got ", impl::describe(inputs), "; expected 1 to 3 sizes");
  const auto rank = static_cast<int>(inputs.size());
  impl::arrays::WindowRequest request = impl::arrays::request_of(options);
  request.output_padding = output_padding;
  const impl::arrays::SpatialWindows windows = fit(impl::arrays::spatial_of(inputs), rank, request);
  window_geometry result;
  for (const impl::WindowAxis& axis : std::span(windows).last(rank)) {
    result.outputs.push_back(axis.outputs), result.kernel.push_back(axis.kernel),
        result.stride.push_back(axis.stride);
    result.dilation.push_back(axis.step), result.before.push_back(axis.before),
        result.after.push_back(axis.after);
  }
  return result;
}

}  // namespace stridewise
