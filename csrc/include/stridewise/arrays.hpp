// One-line calls on arrays. Each keeps its plan in a bounded cache, and may be made from several threads.
// `out` shares no element with an input, and may have another type and another order of axes than `x`.
#pragma once

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "array_view.hpp"

namespace stridewise {

/// One value for all the spatial axes or channels, or one for each.
template <class T>
struct one_or_each : stable::vector<T> {
  // NOLINTBEGIN(google-explicit-constructor)
  one_or_each() = default;
  one_or_each(T value) : stable::vector<T>{value} {}
  one_or_each(std::initializer_list<T> values) : stable::vector<T>(values) {}
  one_or_each(stable::plain_vector<T> values) : stable::vector<T>(std::move(values)) {}
  // NOLINTEND(google-explicit-constructor)
};

using per_axis = one_or_each<memory::dim>;

/// What is added at the ends of each spatial axis.
struct padding {
  enum rule_t {
    given,
    /// Enough for ceil(size / stride) outputs. An odd element goes at the end with `same`, and at the
    /// start with `same_lower`.
    same,
    same_lower,
    /// Enough for every window that holds an element.
    full,
  };

  // NOLINTBEGIN(google-explicit-constructor)
  padding(memory::dim both = 0) {
    if (both != 0) before = after = both;
  }
  padding(rule_t chosen) : rule(chosen) {}
  // NOLINTEND(google-explicit-constructor)

  static padding sides(per_axis at_starts, per_axis at_ends) {
    padding result(given);
    result.before = std::move(at_starts);
    result.after = std::move(at_ends);
    return result;
  }

  rule_t rule = given;
  /// Empty means 0.
  per_axis before, after;
};

/// `method` is a resampling_ algorithm. The other fields without a comment are as in `resampling_options`.
struct resize_options {
  algorithm method = algorithm::resampling_linear;
  stable::optional<bool> antialias{};
  stable::optional<coordinate_mode> coordinates{};
  stable::optional<rounding_mode> rounding{};
  stable::optional<double> cubic_a{};
  stable::optional<edge_mode> edge{};
  match_mode match = match_mode::none;
  stable::vector<double> scales{};
  stable::vector<std::pair<double, double>> box{};
  bool alpha = false;
  bool integer_passes = false;
  /// The result is (y - mean) / stddev. With match_mode::pillow, y is rounded to bytes if `x` has bytes.
  one_or_each<double> mean{}, stddev{};
};

/// Resizes `x` to the sizes of `out`.
STRIDEWISE_API void resize(const const_array_view& x, const array_view& out,
                           const resize_options& options = {});

struct pool_options {
  /// Without one the pooling is adaptive: the sizes of `out` decide the windows.
  per_axis kernel{};
  /// By default, the kernel.
  per_axis stride{};
  stridewise::padding padding{};
  /// The step from tap to tap.
  per_axis dilation = 1;
  bool ceil_mode = false;
  stable::optional<stridewise::padding_mode> padding_mode{};
};

/// `reduction` is one of the pooling_ algorithms. `indices`, of s64, gets the flat spatial index of each
/// maximum or minimum.
STRIDEWISE_API void pool(algorithm reduction, const const_array_view& x, const array_view& out,
                         const pool_options& options = {}, const array_view& indices = {});

inline void max_pool(const const_array_view& x, const array_view& out, const pool_options& options,
                     const array_view& indices = {}) {
  pool(algorithm::pooling_max, x, out, options, indices);
}
inline void min_pool(const const_array_view& x, const array_view& out, const pool_options& options,
                     const array_view& indices = {}) {
  pool(algorithm::pooling_min, x, out, options, indices);
}
/// The divisor includes the padding.
inline void avg_pool(const const_array_view& x, const array_view& out, const pool_options& options) {
  pool(algorithm::pooling_avg_include_padding, x, out, options);
}
inline void adaptive_max_pool(const const_array_view& x, const array_view& out,
                              const array_view& indices = {}) {
  pool(algorithm::pooling_max, x, out, {}, indices);
}
inline void adaptive_avg_pool(const const_array_view& x, const array_view& out) {
  pool(algorithm::pooling_avg_exclude_padding, x, out);
}

struct separable_options {
  /// One for each spatial axis. An empty one leaves its axis unfiltered.
  stable::vector<stable::vector<double>> kernels{};
  per_axis stride = 1;
  stridewise::padding padding = stridewise::padding::same;
  stridewise::padding_mode padding_mode = stridewise::padding_mode::zeros;
};

/// Correlates every channel with the kernels.
STRIDEWISE_API void separable_conv(const const_array_view& x, const array_view& out,
                                   const separable_options& options);

struct gaussian_options {
  /// In pixels. 0 leaves an axis as it is.
  one_or_each<double> sigma = 1;
  /// By default, 4 sigma, rounded.
  per_axis radius{};
  stridewise::padding_mode padding_mode = stridewise::padding_mode::symmetric;
};

STRIDEWISE_API void gaussian_blur(const const_array_view& x, const array_view& out,
                                  const gaussian_options& options);

/// An eltwise algorithm with its parameters, or none.
struct activation {
  algorithm function = algorithm::undef;
  double alpha = 0, beta = 0;
};

struct conv_options {
  per_axis stride = 1;
  stridewise::padding padding{};
  /// The step from tap to tap.
  per_axis dilation = 1;
  memory::dim groups = 1;
  stridewise::padding_mode padding_mode = stridewise::padding_mode::zeros;
  stridewise::activation activation{};
  /// convolution_auto, _direct or _winograd. Integers with integer weights always use direct.
  stridewise::algorithm algorithm = stridewise::algorithm::convolution_auto;
  /// A transposed convolution, with `output_padding` more outputs at the end of each axis.
  bool transposed = false;
  per_axis output_padding = 0;
};

namespace impl {
struct WeightCache;
}

/// The packed forms of one set of weights, which must then never change. Copies share them.
struct STRIDEWISE_API weight_cache {
  weight_cache();
  /// How many packed forms it holds.
  [[nodiscard]] int size() const;

  std::shared_ptr<impl::WeightCache> contents;
};

/// The arrays of a convolution, beside its source and result.
struct conv_operands {
  /// Outputs, inputs / groups, kernel; or if transposed, inputs, outputs / groups, kernel. A kernel alone
  /// filters every channel alike.
  const_array_view weight;
  const_array_view bias{};
  /// It is added before the activation, and may be the result itself.
  const_array_view residual{};
  /// Without one, the weights are packed during each call.
  const weight_cache* cache = nullptr;
};

STRIDEWISE_API void conv(const const_array_view& x, const array_view& out, const conv_operands& operands,
                         const conv_options& options = {});

/// A convolution that keeps a copy of its weights, and packs them once for each layout that calls need.
class STRIDEWISE_API Conv {
 public:
  explicit Conv(const const_array_view& weight, const const_array_view& bias = {}, conv_options options = {});

  void operator()(const const_array_view& x, const array_view& out,
                  const const_array_view& residual = {}) const {
    conv_operands operands;
    operands.weight = weight_, operands.bias = bias_, operands.residual = residual, operands.cache = &cache_;
    conv(x, out, operands, options_);
  }

  [[nodiscard]] const const_array_view& weight() const { return weight_; }
  [[nodiscard]] const conv_options& options() const { return options_; }

 private:
  std::shared_ptr<void> weight_data_, bias_data_;
  const_array_view weight_, bias_;
  conv_options options_;
  weight_cache cache_;
};

// The shape of a result, on the axes of `x`.
STRIDEWISE_API memory::dims_out result_shape(const const_array_view& x, const per_axis& spatial_sizes);
/// From `options.scales`.
STRIDEWISE_API memory::dims_out result_shape(const const_array_view& x, const resize_options& options);
STRIDEWISE_API memory::dims_out result_shape(const const_array_view& x, const pool_options& options);
STRIDEWISE_API memory::dims_out result_shape(const const_array_view& x, const separable_options& options);
STRIDEWISE_API memory::dims_out result_shape(const const_array_view& x, const const_array_view& weight,
                                             const conv_options& options);

/// Windows along some axes, with a number for each axis.
struct window_geometry {
  memory::dims_out outputs, kernel, stride, dilation, before, after;
};

/// Resolves `options` for inputs of these sizes. With an `output_padding`, the windows are those of a
/// transposed convolution, and it is subtracted from `after`.
STRIDEWISE_API window_geometry fit_windows(const memory::dims_in& inputs, const pool_options& options,
                                           const per_axis& output_padding = {});

// Each takes the gradient of a call's result, and the call's options, and writes that of an argument.
STRIDEWISE_API void resize_gradient(const const_array_view& gradient, const array_view& of_x,
                                    const resize_options& options);
STRIDEWISE_API void pool_gradient(algorithm reduction, const const_array_view& gradient,
                                  const array_view& of_x, const pool_options& options,
                                  const const_array_view& indices = {});
STRIDEWISE_API void conv_gradient(const const_array_view& gradient, const array_view& of_x,
                                  const const_array_view& weight, const conv_options& options);
/// `of_bias` may be absent.
STRIDEWISE_API void conv_weight_gradients(const const_array_view& gradient, const const_array_view& x,
                                          const array_view& of_weight, const array_view& of_bias,
                                          const conv_options& options);

/// Forgets the plans that the calls have made.
STRIDEWISE_API void clear_cache();

}  // namespace stridewise
