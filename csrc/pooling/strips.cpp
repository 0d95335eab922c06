#include "pooling/strips.hpp"

#include "pooling/kernels/strips.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace separable;

/// Beyond this many lines, or taps along a row, a sliding window is quicker.
constexpr int64_t kMostTaps = 12;
/// Small enough that reading the source and writing the result take turns often.
constexpr int64_t kBufferBytes = 4 << 10;
/// Small planes are listed together, up to this many rows.
constexpr int64_t kRowsPerCall = 256;

bool folds_bytes(const Problem& problem) {
  return problem.reduction == algorithm::pooling_max && problem.src.type == data_type::u8;
}

class StripStage : public Stage {
 public:
  StripStage(const Problem& problem, data_type type, const Frame& frame, const Tables& tables)
      : Stage(kAllAxes, type, type), frame_(frame), tables_(tables), pad_(problem.pad_before[2]) {
    const StripKernels& kernels = strip_kernels(frame.isa);
    kernel_ = type == data_type::u8                         ? kernels.max_of_bytes
              : problem.reduction == algorithm::pooling_max ? kernels.max
                                                            : kernels.mean;
    common_.stride = problem.stride[2];
    common_.taps = problem.kernel[2];
    common_.tap_stride = problem.tap_step[2] * frame.inner();
    // From the last cache, prefetching lost more than it won.
    common_.reads_far = volume(frame.in) * size_of(problem.src.type) > 4 * kLargestCachedBytes;
    for (const int32_t divisor : tables[2].divisors)
      divisors_.insert(divisors_.end(), frame.inner(), static_cast<float>(divisor));
    // A whole vector is loaded, however short the row.
    if (!divisors_.empty()) divisors_.resize(divisors_.size() + 16, 1);
  }

  void run(const Region& from, const Region& to, const Arguments& /*arguments*/) const override {
    Scratch scratch;
    const bool planar = frame_.order == Order::channels_first;
    const int plane_axis = planar ? kChannel : kBatch;
    const int64_t planes = to.box.size[plane_axis], plane_rows = to.box.size[kDepth] * to.box.size[kHeight];
    const int64_t together = std::clamp<int64_t>(kRowsPerCall / plane_rows, 1, planes);
    Strips strips = describe(from, to, together * plane_rows, scratch);
    strips.rows = list_rows(from, to, plane_axis, together, scratch);
    kernel_.prepare(strips);
    for (int64_t n = 0; n < (planar ? to.box.size[kBatch] : 1); ++n) {
      for (Index at{n}; at[plane_axis] < planes; at[plane_axis] += together) {
        strips.src = from.view.at(at);
        strips.dst = to.view.at(at);
        strips.row_count = std::min(together, planes - at[plane_axis]) * plane_rows;
        kernel_.run(strips);
      }
    }
  }

 private:
  Strips describe(const Region& from, const Region& to, int64_t rows, Scratch& scratch) const {
    const int64_t inner = frame_.inner(), lanes = vector_bytes(frame_.isa) / size_of(reads);
    const int64_t padding = (from.box.begin[kWidth] - to.box.begin[kWidth] * common_.stride + pad_) * inner;
    Strips s = common_;
    s.slow_step = tables_[0].step * from.view.strides[kDepth];
    s.middle_step = tables_[1].step * from.view.strides[kHeight];
    s.inputs = from.box.size[kWidth] * inner;
    s.outputs = to.box.size[kWidth] * inner;
    s.divisors = divisors_.empty() ? nullptr : &divisors_[to.box.begin[kWidth] * inner];
    s.lead = round_up(padding, lanes);
    s.start = s.lead - padding;
    s.pitch =
        round_up(s.start + std::max(s.outputs, lanes) * s.stride + (s.taps + s.stride) * s.tap_stride, lanes);
    s.buffer_rows = std::min(std::max<int64_t>(kBufferBytes / (s.pitch * size_of(reads)), 1), rows);
    s.buffer = scratch.take_bytes(s.buffer_rows * s.pitch * size_of(reads));
    return s;
  }

  const StripRow* list_rows(const Region& from, const Region& to, int plane_axis, int64_t planes,
                            Scratch& scratch) const {
    const auto& [slow, middle, along] = tables_;
    const int64_t plane_rows = to.box.size[kDepth] * to.box.size[kHeight];
    StripRow* const rows = scratch.take<StripRow>(planes * plane_rows);
    StripRow* row = rows;
    for (int64_t i = 0, d = to.box.begin[kDepth]; i < to.box.size[kDepth]; ++i, ++d) {
      for (int64_t j = 0, h = to.box.begin[kHeight]; j < to.box.size[kHeight]; ++j, ++h) {
        *row++ = {tap_offset(from, kDepth, slow, d, 0) + tap_offset(from, kHeight, middle, h, 0),
                  i * to.view.strides[kDepth] + j * to.view.strides[kHeight], slow.count[d], middle.count[h],
                  divisors_.empty() ? 1 : static_cast<float>(slow.divisors[d] * middle.divisors[h])};
      }
    }
    for (; row < rows + planes * plane_rows; ++row) {
      *row = row[-plane_rows];
      row->src += from.view.strides[plane_axis];
      row->dst += to.view.strides[plane_axis];
    }
    return rows;
  }

  Frame frame_;
  const Tables& tables_;
  int64_t pad_;
  StripKernels::Kernel kernel_{};
  Strips common_{};
  std::vector<float> divisors_;
};

}  // namespace

bool suits_strips(const Problem& problem, Isa isa) {
  if (problem.propagation == prop_kind::backward_data || problem.adaptive ||
      problem.record != Record::nothing || needs_f64(problem.src.type) || needs_f64(problem.dst.type) ||
      sees_only_padding(problem)) {
    return false;
  }
  // Means of 16-bit integers may need f64 to be exact.
  if (problem.reduction != algorithm::pooling_max && !is_float(problem.src.type) &&
      size_of(problem.src.type) > 1)
    return false;
  const Frame frame(problem.src, problem.dst, isa);
  const int64_t stride = problem.stride[2], taps = problem.kernel[2];
  const bool condenses = (stride == 2 || stride == 4) && taps >= stride && problem.tap_step[2] == 1 &&
                         frame.inner() == 1 && !folds_bytes(problem);
  return frame.row_axis == kWidth && frame.out[kWidth] > 1 && frame.inner() < 16 &&
         (stride == 1 || condenses) && taps <= kMostTaps && problem.tap_step[2] <= kMostTaps &&
         problem.kernel[0] * problem.kernel[1] <= kMostTaps;
}

std::unique_ptr<Operation> make_strips(const Problem& problem, Ends ends, Tables tables, const Plan& plan) {
  const data_type type = folds_bytes(problem) ? data_type::u8 : data_type::f32;
  Frame frame(ends.from, ends.to, plan.isa);
  frame.choose_box(tables, std::array{kAllAxes}, size_of(type), plan.job_bytes);
  return make_pipeline(std::move(ends), frame, std::move(tables), [&](const Tables& kept, Stages& stages) {
    stages.push_back(std::make_unique<StripStage>(problem, type, frame, kept));
  });
}

}  // namespace stridewise::impl::pooling
