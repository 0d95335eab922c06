#include "convolution/direct_choices.hpp"

#include "base/work.hpp"
#include "convolution/kernels/gemm.hpp"
#include "convolution/packed_weights.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The share of pixels that lose taps to the padding along every padded axis, and how many of those have the
/// same taps.
std::pair<double, int64_t> corners_of(const Correlation& c) {
  double share = 1;
  int64_t alike = c.batch;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t cut =
        std::min(c.out[axis], 2 * ceil_div(std::max<int64_t>(c.pad[axis], 0), c.stride[axis]));
    if (cut > 0) share *= static_cast<double>(cut) / static_cast<double>(c.out[axis]);
    alike *= cut > 0 ? std::min(cut, ceil_div(c.step[axis], c.stride[axis])) : c.out[axis];
  }
  return {share, alike};
}

/// Whether border regions too small to fill a GEMM tile would take much of the time.
bool has_lone_pixels(const Correlation& c, const Plan& plan) {
  if (c.padding != padding_mode::zeros || c.pad[2] <= c.step[2]) return false;
  const auto [share, alike] = corners_of(c);
  // A tile of one vector needs twice the rows to hide its latency. In f32 it has two sums for each.
  const bool is_narrow = plan.scheme == Scheme::direct && plan.block == lanes_of(plan.isa, plan.arithmetic) &&
                         operands_of(plan.arithmetic).per_word > 1 && traits(plan.isa).registers >= 32;
  const int64_t rows = is_narrow ? 2 * kTileRows : kTileRows;
  return alike < rows && share * static_cast<double>(rows - alike) > 0.3 * static_cast<double>(alike);
}

}  // namespace

bool sums_by_column(const Correlation& c, const Plan& plan) {
  // With fewer words the sums are too short. With more, the weights are too many to read for each row.
  constexpr int64_t kFewestWords = 8, kMostWords = 64;
  constexpr int64_t kRowsOfOneVector = 8;
  const int64_t per_word = operands_of(plan.arithmetic).per_word, words = c.inputs / per_word;
  if (plan.scheme != Scheme::direct || plan.folds || c.kernel[1] == 1 || words < kFewestWords ||
      words > kMostWords || !has_lone_pixels(c, plan))
    return false;
  // Such a kernel is too wide for `pads_width`.
  if (c.pad[2] > c.in[2]) return true;
  // Multiplying a few zeros costs less than short sums or half-empty tiles, above all in narrow types.
  const bool fills_tiles =
      c.batch * c.out[2] > kRowsOfOneVector || c.outputs > lanes_of(plan.isa, plan.arithmetic);
  const double most_inside = words >= 2 * kFewestWords ? 0.9 : per_word == 1 ? 0.8 : 0.65;
  return fills_tiles && c.share_inside(2) < most_inside;
}

bool sums_by_tap(const Correlation& c, const Plan& plan) {
  // Fewer words would not repay loading and storing the sums.
  constexpr int64_t kFewestWords = 32;
  if (sums_by_column(c, plan)) return true;
  const int64_t words = c.inputs / operands_of(plan.arithmetic).per_word;
  if (plan.scheme != Scheme::direct || words < kFewestWords) return false;
  const auto [share, alike] = corners_of(c);
  if (c.pad[2] > c.step[2]) return has_lone_pixels(c, plan) && share > 0.3;
  // With little padding only a tiny map has many corners. Each would read its weights alone, and wait for its
  // few sums, the more so in a narrow tile.
  return c.padding == padding_mode::zeros && c.pad[2] > 0 && c.out_pixels() > c.batch && alike < kTileRows &&
         share * real(std::min<int64_t>(words, 128)) > real(4 * tile_vectors(plan.isa) * alike);
}

bool has_gradient_by_tap(const Correlation& c) {
  // A tap's rows must fill two tiles, and the products that it saves repay the shorter sums.
  return c.inputs >= 2 * kTileRows && c.share_inside(0) * c.share_inside(1) * c.share_inside(2) < 0.98;
}

bool copies_groups(const Correlation& c, const Plan& plan) {
  // The copy of a smaller map would take longer to set up than its longer segments save. Windows that do not
  // overlap would read it only once.
  constexpr int64_t kFewestWords = 16, kFewestPixelTaps = 256;
  // A sum of a few words is listed word by word, so a copy gains nothing. Planes are copied anyway.
  const bool is_tiny =
      !c.has_planes && c.taps() * c.inputs <= kFewestWords / 2 * operands_of(plan.arithmetic).per_word;
  return plan.scheme == Scheme::direct && c.groups > 1 && c.kernel[2] > c.stride[2] && !is_tiny &&
         real(c.out_pixels()) * real(c.taps()) >= kFewestPixelTaps &&
         (c.outputs > lanes_of(plan.isa, plan.arithmetic) ||
          c.inputs < kFewestWords * operands_of(plan.arithmetic).per_word);
}

bool pads_width(const Correlation& c, const Plan& plan) {
  return plan.folds || (has_lone_pixels(c, plan) && c.pad[2] <= c.in[2] && !sums_by_tap(c, plan));
}

bool needs_several_images(const Correlation& c) {
  return c.padding == padding_mode::zeros && c.pad[2] > c.step[2] && corners_of(c).first > 0.05;
}

}  // namespace stridewise::impl::convolution
