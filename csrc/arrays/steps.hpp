// Turning fused elementwise steps into a problem's post-ops.
#pragma once

#include "arrays/axes.hpp"
#include "stridewise/detail/fusion.hpp"

namespace stridewise::impl::arrays {

class PostOpChain {
 public:
  /// Steps' operands are laid out by `axes`. `sums` is the accumulator type that the post-ops work in.
  PostOpChain(const ArrayAxes& axes, data_type sums, Attributes& attributes)
      : axes_(axes), sums_(sums), attributes_(attributes) {}

  void add(const ElementStep& step, const char* name = "operand");

  /// The post-ops' operands, for `run`.
  [[nodiscard]] std::span<const Argument> arguments() const { return arguments_; }

 private:
  const ArrayAxes& axes_;
  data_type sums_;
  Attributes& attributes_;
  std::vector<Operand> operands_;
  std::vector<Argument> arguments_;
};

}  // namespace stridewise::impl::arrays
