#include "reorder/problem.hpp"

#include "base/error.hpp"
#include "eltwise/problem.hpp"

namespace stridewise::impl::reorder {

void validate(Problem& problem) {
  eltwise::validate_pair(problem.src, problem.dst);
  if (problem.src.format == Format::any) refuse("src: got the format any, expected a definite layout");
  if (problem.dst.format == Format::any) refuse("dst: got the format any, expected a definite layout");
  const int axes = all_axes(problem.dst);
  validate(problem.attributes, problem.dst,
           {.primitive = "reorder",
            .sum = true,
            .src_scales = axes,
            .dst_scales = axes,
            .src_zero_points = axes,
            .dst_zero_points = axes});
  if (problem.attributes.post_ops.size() > 1) {
    decline("attr: got ", problem.attributes.post_ops.size(), " post-ops, expected at most one sum");
  }
}

}  // namespace stridewise::impl::reorder
