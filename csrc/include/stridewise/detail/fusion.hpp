// What stridewise.torch.freeze needs beyond the one-line calls. No part of the public API.
#pragma once

#include <functional>

#include "../arrays.hpp"

namespace stridewise::impl {

/// An eltwise algorithm with its parameters, or a binary one with an array that broadcasts to the result.
struct ElementStep {
  activation step;
  const_array_view operand{};
};

/// The most steps of one call that may have an operand.
inline constexpr int kMostStepOperands = 3;

/// Applies the steps to each element of `x`, in one pass.
STRIDEWISE_API void map_elements(const const_array_view& x, const array_view& out,
                                 const std::vector<ElementStep>& steps);

/// `conv`, with the steps as post-ops.
STRIDEWISE_API void conv_then(const const_array_view& x, const array_view& out, const conv_operands& operands,
                              const conv_options& options, const std::vector<ElementStep>& steps);

/// One-line calls on floats, planned once and then run as one. Several threads may run it, each on its own
/// buffers.
class STRIDEWISE_API Sequence {
 public:
  struct Buffer {
    const void* data;
    std::size_t bytes;
  };

  /// Records the one-line calls that `calls` makes on this thread, without running them. The buffers are
  /// placeholders for those of `run`, and are not touched. Any array outside them is a constant, which must
  /// outlive the sequence, as must a weight cache.
  Sequence(const std::vector<Buffer>& buffers, const std::function<void()>& calls);

  /// Replays the calls, given an address for each buffer.
  void run(const std::vector<void*>& buffers) const;

  /// False once the calls would be planned otherwise: under another policy, instruction set or store of
  /// plans.
  [[nodiscard]] bool is_current() const;

  struct Calls;

 private:
  std::shared_ptr<Calls> calls_;
};

}  // namespace stridewise::impl
