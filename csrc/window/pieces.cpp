#include "window/pieces.hpp"

namespace stridewise::impl::window {

Pieces::Pieces(const Axis& axis, int64_t size, Make make)
    : outputs_(axis.outputs), size_(size), make_(std::move(make)) {
  const int64_t count = ceil_div(outputs_, size);
  if (const Axis::Period& period = axis.period; period.outputs != 0 && size % period.outputs == 0) {
    const int64_t first = ceil_div(period.margin, size), end = (outputs_ - period.margin) / size;
    if (end > first) alike_ = {first, end - first};
    input_step_ = size / period.outputs * period.inputs;
  }
  for (int64_t number = 0, bytes = 0; number < count && bytes < kMostKeptBytes; ++number) {
    bytes += kept_.emplace_back(make_(range_of(number))).bytes();
    if (number != alike_.begin || alike_.size == 0) continue;
    // A kernel may read more inputs than its taps need, which the last of these pieces may have no room for.
    while (alike_.size > 1 && kept_.back().inputs.end() + (alike_.size - 1) * input_step_ > axis.inputs)
      --alike_.size;
    number = alike_.end() - 1;
  }
}

Pieces::Found Pieces::find(int64_t output, std::optional<Piece>& spare) const {
  const int64_t number = output < size_ ? 0 : output / size_;
  const int64_t repeats =
      alike_.size == 0 ? 0 : std::clamp<int64_t>(number - alike_.begin, 0, alike_.size - 1);
  if (number - repeats < std::ssize(kept_)) {
    const int64_t shifts = number < alike_.end() ? repeats : 0;
    return {&kept_[number - repeats], shifts * size_, shifts * input_step_};
  }
  if (!spare || spare->outputs.begin != number * size_) spare = make_(range_of(number));
  return {&*spare};
}

}  // namespace stridewise::impl::window
