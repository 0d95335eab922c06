// Steps on each element of a result, as the post-ops of its problem.
#pragma once

#include "arrays/axes.hpp"
#include "stridewise/detail/fusion.hpp"

namespace stridewise::impl::arrays {

class PostOpChain {
 public:
  /// Their arrays have the source's axes. The values that they get are of type `sums`.
  PostOpChain(const ArrayAxes& axes, data_type sums, Attributes& attributes)
      : axes_(axes), sums_(sums), attributes_(attributes) {}

  void add(const ElementStep& step, const char* name = "operand");

  /// Those of the post-ops.
  [[nodiscard]] std::span<const Argument> arguments() const { return arguments_; }

 private:
  const ArrayAxes& axes_;
  data_type sums_;
  Attributes& attributes_;
  std::vector<Operand> operands_;
  std::vector<Argument> arguments_;
};

}  // namespace stridewise::impl::arrays
