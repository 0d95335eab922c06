#include "separable/problem.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/names.hpp"

namespace stridewise::impl::separable {

void set_kernels(Problem& problem, const std::vector<std::vector<double>>& kernels) {
  check_data(problem.src, "src");
  const int rank = problem.src.rank - 2;
  if (std::ssize(kernels) != rank)
    refuse("kernels: got ", kernels.size(), "; expected ", rank, ", one per spatial axis");
  std::ranges::copy(kernels, problem.kernels.end() - rank);
}

WindowAxis window_axis(const Problem& problem, int i) {
  const int rank = problem.src.rank - 2;
  return {spatial_sizes(problem.src, rank)[i],
          spatial_sizes(problem.dst, rank)[i],
          std::max<int64_t>(std::ssize(problem.kernels[i]), 1),
          problem.stride[i],
          1,
          problem.pad_before[i],
          problem.pad_after[i]};
}

void validate(Problem& problem) {
  if (!is_forward(problem.propagation))
    refuse("prop_kind: got ", name_of(problem.propagation),
           "; expected forward_training or forward_inference");
  validate_channelwise(problem.src, problem.dst, problem.propagation, false);
  check_padding_mode(problem.padding);
  for (int i = 0; i < 3; ++i) {
    const std::vector<double>& kernel = problem.kernels[i];
    const bool is_used = i >= 5 - problem.src.rank;
    if (const int64_t most = is_used ? kMostTaps : 0; std::ssize(kernel) > most)
      refuse("kernels: got ", kernel.size(), " taps for the ", axis_name(i), "; expected at most ", most);
    for (const double weight : kernel) {
      if (!std::isfinite(weight))
        refuse("kernels: got the weight ", weight, " for the ", axis_name(i), "; expected finite ones");
    }
    const WindowAxis axis = window_axis(problem, i);
    axis.check_ranges(i, is_used);
    axis.check_after(i, 1 - axis.stride);
    axis.check_padded_size(i);
    axis.check_outputs(i, "src", "dst");
  }
  impl::validate(problem.attributes, problem.dst,
                 {.primitive = "separable convolution", .sum = true, .functions = true});
}

}  // namespace stridewise::impl::separable
