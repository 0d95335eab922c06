#include "pooling/operation.hpp"

#include "pooling/scatter.hpp"
#include "pooling/windows.hpp"
#include "tensor/padding.hpp"
#include "window/operation.hpp"

namespace stridewise::impl::pooling {
namespace {

/// The kernels give arg-max indices in the padded source. This maps them to the source elements that the
/// padding repeats.
class Unpadding : public Operation {
 public:
  Unpadding(const Problem& problem, std::unique_ptr<Operation> pooling)
      : problem_(problem),
        padded_(sizes_of(with_padding_in_source(problem).src)),
        pooling_(std::move(pooling)) {}

  void run(const Arguments& arguments) const override {
    pooling_->run(arguments);
    const Index size = sizes_of(problem_.src);
    for (int64_t& index :
         std::span(static_cast<int64_t*>(arguments.workspace), element_count(problem_.workspace))) {
      auto rest = static_cast<uint32_t>(std::exchange(index, 0));
      for (int64_t axis = kWidth, unit = 1; axis >= kDepth; unit *= size[axis--]) {
        const auto length = static_cast<uint32_t>(padded_[axis]);
        const int64_t at = rest % length - problem_.pad_before[axis - kDepth];
        index +=
            unit *
            (at >= 0 && at < size[axis] ? at : stretch_at(at, at + 1, size[axis], problem_.padding).source);
        rest /= length;
      }
    }
  }

 private:
  Problem problem_;
  Index padded_;
  std::unique_ptr<Operation> pooling_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  if (plan.width_kernel == window::KernelId::scatter) return make_scatter(problem, plan);
  std::unique_ptr<Operation> pooling = window::make_operation(as_windows(problem), plan);
  if (!problem.has_padding_mode || problem.record == Record::nothing) return pooling;
  return std::make_unique<Unpadding>(problem, std::move(pooling));
}

}  // namespace stridewise::impl::pooling
