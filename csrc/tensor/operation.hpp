// The runnable that every primitive builds from its problem and plan.
#pragma once

#include <array>
#include <memory>
#include <utility>

namespace stridewise::impl {

inline constexpr int kMaxPostOps = 32;

/// The first element of each tensor of one call, or null. A gradient stands where its tensor does:
/// for backward data, `dst` is read and `src` is written.
struct Arguments {
  void* src = nullptr;
  void* weights = nullptr;
  void* bias = nullptr;
  void* dst = nullptr;
  void* workspace = nullptr;
  /// The second input of a binary or prelu post-op, by its place in the chain.
  std::array<void*, kMaxPostOps> post_op{};
  /// Dense f32.
  void* src_scales = nullptr;
  void* weights_scales = nullptr;
  void* dst_scales = nullptr;
  /// Dense s32.
  void* src_zero_points = nullptr;
  void* dst_zero_points = nullptr;
};

class Operation {
 public:
  virtual ~Operation() = default;
  /// May be called from several threads at once. Not called when the output is empty.
  virtual void run(const Arguments& arguments) const = 0;
};

template <class Function>
std::unique_ptr<Operation> operation_from(Function function) {
  struct Wrapped final : Operation {
    explicit Wrapped(Function&& f) : function(std::move(f)) {}
    void run(const Arguments& arguments) const override { function(arguments); }
    Function function;
  };
  return std::make_unique<Wrapped>(std::move(function));
}

}  // namespace stridewise::impl
