// Resizing arrays.
#include <cmath>

#include "arrays/axes.hpp"
#include "arrays/cache.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

resampling::Problem resampling_of(const TensorDesc& src, const TensorDesc& dst,
                                  const resize_options& options) {
  const bool rounds_to_bytes = options.match == match_mode::pillow && src.type == data_type::u8 &&
                               !(options.mean.empty() && options.stddev.empty());
  resampling::Problem problem;
  problem.filter = options.method;
  problem.src = src;
  problem.dst = dst;
  set_options(problem, {.antialias = options.antialias,
                        .coordinates = options.coordinates,
                        .rounding = options.rounding,
                        .cubic_a = options.cubic_a,
                        .edge = options.edge,
                        .match = options.match,
                        .scales = options.scales,
                        .box = options.box,
                        .alpha = options.alpha,
                        .integer_passes = options.integer_passes || rounds_to_bytes});
  return problem;
}

/// The operand of a post-op, with a value for each channel.
class ChannelValues {
 public:
  /// Appends the post-op, unless there are no values. It subtracts or, if `is_divisor`, divides; in f32 it
  /// multiplies by the reciprocal, which is much faster.
  ChannelValues(resampling::Problem& problem, const one_or_each<double>& given, const char* name,
                bool is_divisor) {
    if (given.empty()) return;
    const bool is_f64 = needs_f64(problem.src.type) || needs_f64(problem.dst.type);
    doubles_ = broadcast_to(given, problem.src.dims[1], name, "channels");
    for (const double value : doubles_) {
      const double used =
          is_f64 ? value : floats_.emplace_back(static_cast<float>(is_divisor ? 1 / value : value));
      if (!std::isfinite(used) || (is_divisor && used == 0))
        refuse(name, ": got ", value, "; expected a finite number", is_divisor ? " other than 0" : "");
    }
    TensorDesc desc{.rank = problem.src.rank,
                    .type = is_f64 ? data_type::f64 : data_type::f32,
                    .format = Format::strided,
                    .packing = {},
                    .other_blocks = {}};
    std::fill_n(desc.dims.begin(), desc.rank, 1);
    desc.dims[1] = std::ssize(doubles_), desc.strides[1] = 1;
    const algorithm function = !is_divisor ? algorithm::binary_sub
                               : is_f64    ? algorithm::binary_div
                                           : algorithm::binary_mul;
    arg =
        DNNL_ARG_ATTR_MULTIPLE_POST_OP(static_cast<int>(problem.attributes.post_ops.size())) | DNNL_ARG_SRC_1;
    operand = {desc, is_f64 ? static_cast<const void*>(doubles_.data()) : floats_.data(), name};
    problem.attributes.post_ops.push_back(
        {.kind = PostOp::Kind::binary, .function = function, .operand = desc});
  }

  int arg = DNNL_ARG_UNDEF;
  Operand operand;

 private:
  std::vector<double> doubles_;
  std::vector<float> floats_;
};

}  // namespace
}  // namespace impl::arrays

using namespace impl::arrays;

memory::dims result_shape(const const_array_view& x, const resize_options& options) {
  const ArrayAxes axes(x);
  if (options.scales.empty()) impl::refuse("scales: got none; expected one per spatial axis");
  const impl::TensorDesc dst = resampling_of(axes.operand(x, "x", Use::source).taken, {}, options).dst;
  return axes.shape(axes.channels(), spatial_of(dst.sizes().subspan(2)));
}

void resize(const const_array_view& x, const array_view& out, const resize_options& options) {
  const ArrayAxes axes(x);
  const Operand source = axes.operand(x, "x", Use::source), result = axes.operand(out, "out", Use::output);
  impl::resampling::Problem problem = resampling_of(source.taken, result.taken, options);
  const ChannelValues mean(problem, options.mean, "mean", false),
      stddev(problem, options.stddev, "std", true);
  run(*primitive_for(problem, &source), {{DNNL_ARG_SRC, source},
                                         {DNNL_ARG_DST, result},
                                         {mean.arg, mean.operand},
                                         {stddev.arg, stddev.operand}});
}

void resize_gradient(const const_array_view& gradient, const array_view& of_x,
                     const resize_options& options) {
  if (!options.mean.empty() || !options.stddev.empty())
    impl::refuse("mean and stddev: got some; expected none for a gradient");
  const ArrayAxes axes(of_x);
  const Operand result = axes.operand(of_x, "of_x", Use::output), incoming = axes.gradient(gradient, result);
  impl::resampling::Problem problem = resampling_of(result.taken, incoming.taken, options);
  problem.propagation = prop_kind::backward_data;
  run(*primitive_for(problem), {{DNNL_ARG_DIFF_SRC, result}, {DNNL_ARG_DIFF_DST, incoming}});
}

}  // namespace stridewise
