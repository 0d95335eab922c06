#include "separable/quads.hpp"

#include "separable/kernels/quads.hpp"
#include "separable/rows.hpp"

namespace stridewise::impl::separable {

#if defined(__x86_64__)
namespace {

class QuadStage : public Stage {
 public:
  QuadStage(const PassSpec& spec, const Frame& frame, const Table& table)
      : Stage(spec.axis, spec.reads, spec.writes), frame_(frame), shift_(spec.fixed.shift) {
    const std::vector<int32_t> weights = fixed_weights(table, spec.fixed);
    for (int64_t o = 0; o < table.outputs(); ++o) {
      const int32_t skipped = table.first[o] % 4;
      first_.push_back(table.first[o] / 4);
      count_.push_back((skipped + table.count[o] + 3) / 4);
      digits_at_.push_back(static_cast<int64_t>(digits_.size()));
      digits_.resize(digits_.size() + size_t{kDigits} * count_.back());
      for (int64_t tap = 0; tap < table.count[o]; ++tap) {
        int32_t rest = weights[table.weights_at[o] + tap];
        for (int d = 0; d < kDigits; ++d) {
          const auto digit = static_cast<int8_t>(rest);
          digits_[digits_at_.back() + (skipped + tap) / 4 * kDigits + d][(skipped + tap) % 4] = digit;
          rest = (rest - digit) / 256;
        }
      }
    }
  }

  void run(const Region& from, const Region& to, const Arguments& /*arguments*/) const override {
    const Range inputs = range_of(from.box, axis), outputs = range_of(to.box, axis);
    Scratch scratch;
    Pass pass{};
    pass.inner = frame_.inner();
    pass.origin = inputs.begin;
    pass.inputs = inputs.size;
    pass.outputs = outputs.size;
    pass.first = &first_[outputs.begin];
    pass.count = &count_[outputs.begin];
    pass.weights_at = &digits_at_[outputs.begin];
    pass.weights = digits_.data();
    pass.rounding.shift = shift_;
    pass.scratch = scratch.take_bytes((inputs.size + 64) * 64);
    for_each_block_of_rows(pass, frame_.order, axis, from, to, [&] { weigh_quads(pass); });
  }

 private:
  Frame frame_;
  int shift_;
  std::vector<int32_t> first_, count_;
  std::vector<int64_t> digits_at_;
  std::vector<std::array<int8_t, 4>> digits_;
};

}  // namespace
#endif

std::unique_ptr<Stage> make_quad_pass([[maybe_unused]] const PassSpec& spec,
                                      [[maybe_unused]] const Frame& frame,
                                      [[maybe_unused]] const Table& table) {
#if defined(__x86_64__)
  const bool fits = spec.fixed.as_pillow && spec.axis == frame.row_axis && frame.inner() <= 4 &&
                    table.is_weighted() && table.largest_weight() < 1.9;
  // Enlarging, permutes are quicker than turning rows into columns; so they are with too few rows for a
  // vector.
  const bool pays =
      table.inputs > table.outputs() && volume(frame.box) / frame.box[spec.axis] / frame.inner() >= 8;
  if (fits && pays && frame.isa == Isa::avx512 && host_cpu().vnni)
    return std::make_unique<QuadStage>(spec, frame, table);
#endif
  return nullptr;
}

}  // namespace stridewise::impl::separable
