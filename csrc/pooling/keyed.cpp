#include "pooling/keyed.hpp"

#include <bit>

#include "pooling/kernels/keys.hpp"
#include "separable/pass.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace separable;

/// Visiting every tap is quicker, on Zen 4, until this many windows cover an input.
constexpr double kMostWindows = 16;

int position_bits(int64_t size) { return std::bit_width(static_cast<uint64_t>(size - 1)); }

/// How labels and positions are numbered. Along an axis, a label counts from the source's start or the
/// window's.
struct Numbering {
  explicit Numbering(const Problem& problem) {
    const bool by_index = problem.record == Record::index;
    for (int axis = kWidth, shift = 0, unit = 1; axis >= kDepth; --axis) {
      const int64_t size = sizes_of(problem.src)[axis];
      shifts[axis] = shift;
      masks[axis] = (int64_t{1} << position_bits(size)) - 1;
      units[axis] = unit;
      strides[axis] = by_index ? 0 : problem.stride[axis - kDepth];
      pads[axis] = by_index ? 0 : problem.pad_before[axis - kDepth];
      shift += position_bits(size);
      unit *= static_cast<int>(by_index ? size : problem.kernel[axis - kDepth]);
    }
  }

  [[nodiscard]] int64_t origin(int axis, int64_t output) const { return output * strides[axis] - pads[axis]; }

  Index shifts{}, masks{}, units{}, strides{}, pads{};
};

/// Calls visit(row, corner) for each stretch of contiguous elements in a region, with `row.columns` and
/// `row.offset` adding up number(axis, position) over the spatial axes.
template <class Number, class Visit>
void for_each_row(const Frame& frame, const Box& box, KeyRow row, const Number& number, const Visit& visit) {
  const bool by_pixel = frame.inner() >= kWidePixel;
  const int64_t pixels = by_pixel ? 1 : box.size[frame.row_axis],
                inner = frame.inner() > 1 ? box.size[kChannel] : 1;
  Scratch scratch;
  auto* columns = scratch.take<int32_t>(pixels * inner);
  for (int64_t x = 0; x < pixels; ++x) {
    std::fill_n(columns + x * inner, inner,
                by_pixel ? 0 : static_cast<int32_t>(number(frame.row_axis, box.begin[frame.row_axis] + x)));
  }
  row.columns = columns;
  row.length = pixels * inner;
  Index one_row{1, inner, 1, 1, 1};
  one_row[frame.row_axis] = pixels;
  for_each_corner(box.size, one_row, frame.order, [&](const Index& corner) {
    int64_t offset = 0;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      if (by_pixel || axis != frame.row_axis) offset += number(axis, box.begin[axis] + corner[axis]);
    }
    row.offset = static_cast<int32_t>(offset);
    visit(row, corner);
  });
}

class MakeKeys : public Stage {
 public:
  MakeKeys(const Problem& problem, const Frame& frame)
      : Stage(kNoAxis, data_type::f32, data_type::f64), frame_(frame), numbering_(problem) {}

  void run(const Region& from, const Region& to, const Arguments& /*arguments*/) const override {
    const auto position = [&](int along, int64_t at) { return at << numbering_.shifts[along]; };
    for_each_row(frame_, from.box, {}, position, [&](KeyRow& row, const Index& corner) {
      row.values = reinterpret_cast<float*>(from.view.at(corner));
      row.keys = reinterpret_cast<double*>(to.view.at(corner));
      key_kernels(frame_.isa).make(row);
    });
  }

 private:
  Frame frame_;
  Numbering numbering_;
};

class ReadKeys : public Stage {
 public:
  ReadKeys(const Problem& problem, const Frame& frame)
      : Stage(kNoAxis, data_type::f64, data_type::f32),
        frame_(frame),
        numbering_(problem),
        workspace_(problem.workspace) {}

  void run(const Region& from, const Region& to, const Arguments& arguments) const override {
    Scratch scratch;
    const View labels = take_view(scratch, data_type::s32, to.box.size, frame_.order);
    KeyRow fields{};
    for (int i = 0; i < 3; ++i) {
      fields.shifts[i] = static_cast<int32_t>(numbering_.shifts[kDepth + i]);
      fields.masks[i] = static_cast<int32_t>(numbering_.masks[kDepth + i]);
      fields.units[i] = static_cast<int32_t>(numbering_.units[kDepth + i]);
    }
    const auto window = [&](int along, int64_t output) {
      return -numbering_.origin(along, output) * numbering_.units[along];
    };
    for_each_row(frame_, to.box, fields, window, [&](KeyRow& row, const Index& corner) {
      row.keys = reinterpret_cast<double*>(from.view.at(corner));
      row.values = reinterpret_cast<float*>(to.view.at(corner));
      row.labels = reinterpret_cast<int32_t*>(labels.at(corner));
      key_kernels(frame_.isa).read(row);
    });
    copy(frame_.isa, view_of(workspace_, arguments.workspace).from(to.box.begin), labels, to.box.size);
  }

 private:
  Frame frame_;
  Numbering numbering_;
  TensorDesc workspace_;
};

}  // namespace

bool prefers_keys(const Problem& problem) {
  if (problem.tap_step != Spatial{1, 1, 1} || needs_f64(problem.src.type) || needs_f64(problem.dst.type)) {
    return false;
  }
  double windows = 1;
  int bits = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = sizes_of(problem.src)[kDepth + axis];
    windows *=
        static_cast<double>(std::min(problem.kernel[axis], size)) / static_cast<double>(problem.stride[axis]);
    bits += position_bits(size);
  }
  return bits <= 30 && windows > kMostWindows;
}

std::unique_ptr<Operation> make_keyed(const Problem& problem, Ends ends, Tables tables, const Plan& plan) {
  Frame frame(ends.from, ends.to, plan.isa);
  std::vector<int> axes{kNoAxis};
  for (const int axis : {frame.line_axes[0], frame.line_axes[1], frame.row_axis}) {
    if (!table_of(tables, axis).is_identity()) axes.push_back(axis);
  }
  axes.push_back(kNoAxis);
  frame.choose_box(tables, axes, 8, plan.job_bytes);
  return make_pipeline(std::move(ends), frame, std::move(tables), [&](const Tables& kept, Stages& stages) {
    stages.push_back(std::make_unique<MakeKeys>(problem, frame));
    for (size_t i = 1; i + 1 < axes.size(); ++i) {
      stages.push_back(
          make_pass({.fold = Fold::max, .axis = axes[i], .reads = data_type::f64, .writes = data_type::f64},
                    frame, kept));
    }
    stages.push_back(std::make_unique<ReadKeys>(problem, frame));
  });
}

}  // namespace stridewise::impl::pooling
