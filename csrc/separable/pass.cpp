#include "separable/pass.hpp"

#include <algorithm>
#include <cmath>

#include "separable/chunks.hpp"
#include "separable/rows.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::separable {
namespace {

/// The kernels of FoldKernels, and `shifted`: `wide` on a run of outputs whose windows move a pixel at a
/// time.
enum class Traversal { wide, sliding, chunked, transposed, along, shifted };

bool can_slide(const Table& table) {
  if (table.is_weighted() || table.step != 1) return false;
  for (int64_t o = 0; o < table.outputs(); ++o) {
    if (table.count[o] == 0) return false;
    if (o > 0 && (table.first[o] < table.first[o - 1] ||
                  table.first[o] + table.count[o] < table.first[o - 1] + table.count[o - 1])) {
      return false;
    }
  }
  return true;
}

/// The outputs around the middle one whose windows are its own, shifted.
Range shifted_run(const Table& table) {
  if (table.is_weighted()) return {};
  const int64_t middle = table.outputs() / 2;
  const auto follows = [&](int64_t o) {
    return o >= 0 && o < table.outputs() && table.count[o] == table.count[middle] &&
           table.first[o] - o == table.first[middle] - middle &&
           (table.divisors.empty() || table.divisors[o] == table.divisors[middle]);
  };
  int64_t begin = middle, end = middle;
  while (follows(begin - 1)) --begin;
  while (follows(end)) ++end;
  return {begin, end - begin};
}

template <class T>
std::vector<T> weights_as(const Table& table, const FixedPoint& fixed) {
  if constexpr (std::is_integral_v<T>) return fixed_weights(table, fixed);
  return {table.weights.begin(), table.weights.end()};
}

/// T is the type of the weights and divisors.
template <class T>
class FoldStage : public Stage {
 public:
  FoldStage(const PassSpec& spec, const Frame& frame, const Tables& tables)
      : Stage(spec.axis, spec.reads, spec.writes),
        spec_(spec),
        frame_(frame),
        tables_(tables),
        along_(axis == kAllAxes ? frame.row_axis : axis),
        table_(table_of(tables, along_)),
        kernels_(fold_kernels(frame.isa).find(spec.fold, reads, writes)),
        quick_(quick_kernels(frame.isa).find(spec.fold, reads, writes)),
        most_taps_(table_.most_taps()),
        weights_(weights_as<T>(table_, spec.fixed)) {
    if (spec.divides) divisors_.assign(table_.divisors.begin(), table_.divisors.end());
    choose_traversal();
    if (!has_long_runs()) quick_.wide = nullptr;
  }

  void run(const Region& from, const Region& to, const Arguments& /*arguments*/) const override {
    Scratch scratch;
    Pass pass = describe(from, to, scratch);
    if (axis == kAllAxes) return run_fused(pass, from, to, scratch);

    const T* row_divisors = spec_.divides ? list_row_divisors(to.box, scratch) : nullptr;
    for_each_block_of_rows(pass, frame_.order, axis, from, to, [&] {
      pass.row_divisors = row_divisors;
      traverse(pass, to.box.begin[axis]);
      if (row_divisors) row_divisors += pass.rows;
    });
  }

 private:
  /// The quick kernel starts afresh wherever the number of taps changes.
  [[nodiscard]] bool has_long_runs() const {
    int64_t runs = 1;
    for (int64_t o = 1; o < table_.outputs(); ++o) runs += table_.count[o] != table_.count[o - 1] ? 1 : 0;
    const int64_t per_output = axis == kAllAxes ? frame_.inner() : volume(frame_.box) / frame_.box[axis];
    return runs <= 8 || table_.outputs() * per_output >= runs * 256;
  }

  /// Estimates each traversal's cycles per output element, from timings on Zen 4, and takes the cheapest.
  void choose_traversal() {
    const auto real = [](int64_t value) { return static_cast<double>(value); };
    const double taps = table_.mean_taps(), ratio = real(table_.inputs) / real(table_.outputs());
    const double sliding_taps = 2 * ratio + 5;
    const bool fused = axis == kAllAxes;
    slide_ = kernels_.sliding && sliding_taps < taps && !fused && !spec_.fixed_order && can_slide(table_);
    traversal_ = slide_ ? Traversal::sliding : Traversal::wide;
    const int64_t inner = frame_.inner();
    if (!fused && !slide_) run_ = shifted_run(table_);
    if (along_ != frame_.row_axis && run_.size > 1) traversal_ = Traversal::shifted;
    if (along_ != frame_.row_axis || inner >= kWidePixel) return;

    const int64_t lanes = vector_bytes(frame_.isa) / static_cast<int64_t>(sizeof(T));
    const int64_t wide_lanes = spec_.fold == Fold::max ? vector_bytes(frame_.isa) / size_of(reads) : lanes;
    const double steps = slide_ ? sliding_taps : taps;
    const double per_pixel =
        real(ceil_div(inner, wide_lanes)) * (1.5 * steps + 2) + steps + (most_taps_ > 4 ? 8 : 3);
    double best = per_pixel / real(inner);
    const auto consider = [&](Traversal traversal, double cost) {
      if (cost < best) best = cost, traversal_ = traversal;
    };
    const int64_t rows = volume(frame_.box) / frame_.box[along_] / inner;
    if (!fused) {
      consider(Traversal::transposed,
               ((reads == data_type::u8 ? 3 : 6) * ratio + 6 + 1.3 * steps + 6 / real(inner)) /
                   real(std::min(rows, lanes)));
      if (inner == 1 && table_.step == 1 && !spec_.fixed_order)
        consider(Traversal::along, 2 * std::ceil(taps / real(lanes)) + 6);
    }
    if (run_.size > 0) {
      const double edges =
          real(table_.outputs() - run_.size + 1) * per_pixel / real(table_.outputs() * inner);
      consider(Traversal::shifted, (2 * taps + 2) / real(wide_lanes) + edges);
    }
    if (!kernels_.chunked || inner >= lanes) return;
    const ChunkShape shape = best_chunk_shape(table_, inner, most_taps_, lanes);
    consider(Traversal::chunked, shape.cost * (1 + 1 / real(rows)));
    if (traversal_ != Traversal::chunked) return;
    chunks_ = Chunks(table_, inner, frame_.box[along_], shape);
    if (table_.is_weighted()) {
      chunk_weights_ = chunks_.spread<T>(most_taps_, 0, [&](T* lane, int64_t o) {
        for (int64_t tap = 0; tap < table_.count[o]; ++tap)
          lane[tap * lanes] = weights_[table_.weights_at[o] + tap];
      });
    }
    if (spec_.divides)
      chunk_divisors_ = chunks_.spread<T>(1, 1, [&](T* lane, int64_t o) { *lane = divisors_[o]; });
  }

  /// Everything about a call but its rows.
  Pass describe(const Region& from, const Region& to, Scratch& scratch) const {
    const Range inputs = range_of(from.box, along_), outputs = range_of(to.box, along_);
    Pass pass{};
    pass.rows = pass.inner = 1;
    // An axis of size 1 may have any stride, but kernels on dense rows derive theirs from the pixel's.
    const bool dense = along_ == frame_.row_axis && frame_.inner() < kWidePixel;
    pass.src_pixel = dense ? frame_.inner() : from.view.strides[along_];
    pass.dst_pixel = dense ? frame_.inner() : to.view.strides[along_];
    pass.origin = inputs.begin;
    pass.inputs = inputs.size;
    pass.tap_stride = table_.step * pass.src_pixel;
    pass.weights = weights_.data();
    pass.most_taps = most_taps_;
    pass.rounding = {spec_.fixed.shift, spec_.fixed.ties_to_even};
    pass.writes_far = spec_.writes_far;
    pass.fresh_lines = spec_.reads_far ? 1 : 0;
    pass.short_weights = spec_.fixed.short_weights;
    pass.slide = slide_;
    select_outputs(pass, outputs);
    int64_t vectors = slide_ ? 4 * most_taps_ : pass.short_weights ? most_taps_ : 0;
    if (traversal_ == Traversal::transposed) vectors += (inputs.size + outputs.size) * frame_.inner() + 32;
    if (vectors > 0) pass.scratch = scratch.take_bytes(vectors * vector_bytes(frame_.isa));
    if (traversal_ == Traversal::chunked) {
      const int64_t first = chunks_.first_of(outputs) * (vector_bytes(frame_.isa) / 4);
      pass.run = chunks_.run(inputs, outputs);
      pass.weights = chunk_weights_.empty() ? nullptr : &chunk_weights_[first * most_taps_];
      pass.divisors = spec_.divides ? &chunk_divisors_[first] : nullptr;
    }
    return pass;
  }

  void select_outputs(Pass& pass, Range outputs) const {
    pass.outputs = outputs.size;
    pass.first = &table_.first[outputs.begin];
    pass.count = &table_.count[outputs.begin];
    if (table_.is_weighted()) pass.weights_at = &table_.weights_at[outputs.begin];
    if (spec_.divides) pass.divisors = &divisors_[outputs.begin];
  }

  void run_wide(const Pass& pass) const {
    if (!quick_.wide || !quick_.wide(pass)) kernels_.wide(pass);
  }

  void traverse(const Pass& pass, int64_t first_output) const {
    switch (traversal_) {
      case Traversal::wide: return run_wide(pass);
      case Traversal::sliding: return kernels_.sliding(pass);
      case Traversal::chunked:
        return quick_.chunked && quick_.chunked(pass) ? void() : kernels_.chunked(pass);
      case Traversal::transposed: return kernels_.transposed(pass);
      case Traversal::along: return kernels_.along(pass);
      case Traversal::shifted: break;
    }
    if (pass.src_pixel != pass.inner || pass.dst_pixel != pass.inner) return run_wide(pass);
    const int64_t end = first_output + pass.outputs;
    const int64_t run_begin = std::clamp(run_.begin, first_output, end);
    const int64_t run_end = std::clamp(run_.begin + run_.size, first_output, end);
    const auto part = [&](int64_t begin, int64_t outputs, int64_t pixels_in_one) {
      if (outputs * pixels_in_one == 0) return;
      Pass piece = pass;
      select_outputs(piece, {begin, outputs});
      piece.inner *= pixels_in_one;
      piece.dst =
          static_cast<std::byte*>(pass.dst) + (begin - first_output) * pass.dst_pixel * size_of(writes);
      run_wide(piece);
    };
    part(run_begin, 1, run_end - run_begin);
    part(first_output, run_begin - first_output, 1);
    part(run_end, end - run_end, 1);
  }

  /// A kernel's rows share their lines, so they are either like rows of one plane, or one row of every plane.
  void run_fused(Pass& pass, const Region& from, const Region& to, Scratch& scratch) const {
    const int slow = frame_.line_axes[0], middle = frame_.line_axes[1];
    const Table &slow_table = table_of(tables_, slow), &middle_table = table_of(tables_, middle);
    const bool planar = frame_.order == Order::channels_first;
    const int plane_axis = planar ? kChannel : kBatch;
    const int64_t planes = to.box.size[plane_axis];
    Line* lines = scratch.take<Line>(from.box.size[slow] * from.box.size[middle] + 1);
    T* row_divisors = scratch.take<T>(std::max(planes, to.box.size[middle]));
    pass.inner = planar ? 1 : to.box.size[kChannel];
    pass.lines = lines;
    pass.row_divisors = row_divisors;
    for (int64_t i = 0; i < to.box.size[slow]; ++i) {
      for (int64_t j = 0, alike = 0; j < to.box.size[middle]; j += alike) {
        const int64_t a = to.box.begin[slow] + i, b = to.box.begin[middle] + j;
        alike = middle_table.alike_from(b, to.box.size[middle] - j);
        pass.line_count = 0;
        for_each_line(slow_table, a, middle_table, b, [&](int64_t s, int64_t m) {
          lines[pass.line_count++] = {
              tap_offset(from, slow, slow_table, a, s) + tap_offset(from, middle, middle_table, b, m),
              static_cast<float>(slow_table.weight(a, s) * middle_table.weight(b, m))};
        });
        if (pass.line_count == 0 && spec_.fold == Fold::weigh) {
          Index corner{}, size = to.box.size;
          corner[slow] = i, corner[middle] = j;
          size[slow] = 1, size[middle] = alike;
          clear(frame_.isa, to.view.from(corner), size);
          continue;
        }
        const int64_t apart = alike > 1 ? middle_table.first[b + 1] - middle_table.first[b] : 0;
        Loop rows{alike, apart * from.view.strides[middle], to.view.strides[middle]};
        Loop calls{planes, from.view.strides[plane_axis], to.view.strides[plane_axis]};
        if (alike < 4 && planes > alike) std::swap(rows, calls);
        if (spec_.reads_far)
          pass.fresh_lines = slow_table.count[a] > 1 ? pass.line_count
                                                     : std::min(std::max<int64_t>(apart, 1), pass.line_count);
        pass.rows = rows.size;
        pass.src_row = rows.src;
        pass.dst_row = rows.dst;
        if (spec_.divides) std::fill_n(row_divisors, pass.rows, row_divisor(a, b));
        const int64_t start = i * to.view.strides[slow] + j * to.view.strides[middle];
        for (int64_t n = 0; n < (planar ? to.box.size[kBatch] : 1); ++n) {
          for (int64_t call = 0; call < calls.size; ++call) {
            pass.src = from.view.at({n}) + call * calls.src * size_of(reads);
            pass.dst = to.view.at({n}) + (start + call * calls.dst) * size_of(writes);
            traverse(pass, 0);
          }
        }
      }
    }
  }

  [[nodiscard]] T row_divisor(int64_t slow, int64_t middle) const {
    return static_cast<T>(table_of(tables_, frame_.line_axes[0]).divisors[slow]) *
           static_cast<T>(table_of(tables_, frame_.line_axes[1]).divisors[middle]);
  }

  /// One for each row of the box, in the order of the loops.
  const T* list_row_divisors(const Box& box, Scratch& scratch) const {
    const Range slow = range_of(box, frame_.line_axes[0]), middle = range_of(box, frame_.line_axes[1]);
    const int64_t plane = slow.size * middle.size;
    const int64_t rows =
        plane * box.size[kBatch] * (frame_.order == Order::channels_first ? box.size[kChannel] : 1);
    T* result = scratch.take<T>(rows);
    for (int64_t i = 0; i < slow.size; ++i) {
      for (int64_t j = 0; j < middle.size; ++j)
        result[i * middle.size + j] = row_divisor(slow.begin + i, middle.begin + j);
    }
    for (int64_t done = plane; done < rows; done *= 2)
      std::copy_n(result, std::min(done, rows - done), result + done);
    return result;
  }

  PassSpec spec_;
  Frame frame_;
  const Tables& tables_;
  int along_;
  const Table& table_;
  FoldKernels kernels_;
  QuickKernels quick_;
  int64_t most_taps_;
  std::vector<T> weights_, divisors_;
  Traversal traversal_ = Traversal::wide;
  bool slide_ = false;
  Range run_;
  Chunks chunks_;
  AlignedVector<T> chunk_weights_, chunk_divisors_;
};

}  // namespace

std::vector<int32_t> fixed_weights(const Table& table, const FixedPoint& fixed) {
  std::vector<int32_t> result(table.weights.size());
  const double one = std::ldexp(1.0, fixed.weight_bits);
  const auto rounded = [one](double weight) {
    return static_cast<int32_t>(weight * one + std::copysign(0.5, weight));
  };
  for (size_t o = 0; o < table.weights_at.size(); ++o) {
    double before = 0;
    for (int64_t i = table.weights_at[o]; i < table.weights_at[o] + table.count[o]; ++i) {
      result[i] = rounded(before + table.weights[i]) - rounded(before);
      if (!fixed.as_pillow) before += table.weights[i];
    }
  }
  return result;
}

std::unique_ptr<Stage> make_pass(const PassSpec& spec, const Frame& frame, const Tables& tables) {
  if (spec.writes == data_type::f32) return std::make_unique<FoldStage<float>>(spec, frame, tables);
  if (spec.writes == data_type::f64) return std::make_unique<FoldStage<double>>(spec, frame, tables);
  return std::make_unique<FoldStage<int32_t>>(spec, frame, tables);
}

}  // namespace stridewise::impl::separable
