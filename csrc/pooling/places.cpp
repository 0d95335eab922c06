#include "pooling/places.hpp"

#include <numeric>

#include "pooling/kernels/places.hpp"
#include "separable/chunks.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace separable;

class PlaceStage : public Stage {
 public:
  PlaceStage(data_type type, bool backward, const Frame& frame, const Tables& tables,
             std::array<Labels, 3> labels, const TensorDesc& workspace)
      : Stage(kAllAxes, type, type),
        backward_(backward),
        frame_(frame),
        tables_(tables),
        labels_(std::move(labels)),
        workspace_(workspace) {
    if (type == data_type::f64) {
      label_type_ = data_type::s64;
    } else if (backward && workspace.type == data_type::u8) {
      label_type_ = data_type::u8;
    }
    const int64_t lanes = vector_bytes(frame.isa) / 4;
    if (type == data_type::f32 && frame.inner() < lanes * 3 / 4) {
      const Table& table = table_of(tables, frame.row_axis);
      chunks_.emplace(table, frame.inner(), frame.box[frame.row_axis],
                      best_chunk_shape(table, frame.inner(), 1, lanes));
      chunk_labels_ = chunks_->spread<int32_t>(
          1, 0, [&](int32_t* lane, int64_t o) { *lane = labels_of(frame.row_axis).first[o]; });
    }
    kernel_ = place_kernels(frame.isa).find(backward, chunks_.has_value(), label_type_);
  }

  void run(const Region& from, const Region& to, const Arguments& arguments) const override {
    Scratch scratch;
    const Box& pooled = backward_ ? from.box : to.box;
    const View stored = view_of(workspace_, arguments.workspace).from(pooled.begin);
    const bool in_place = workspace_.type == label_type_ && frame_.suits(workspace_);
    const View labels = in_place ? stored : take_view(scratch, label_type_, pooled.size, frame_.order);
    if (backward_ && !in_place) copy(frame_.isa, labels, stored, pooled.size);

    const int row_axis = frame_.row_axis;
    const Table& table = table_of(tables_, row_axis);
    const Range inputs = range_of(from.box, row_axis), outputs = range_of(to.box, row_axis);
    const bool planar = frame_.order == Order::channels_first;
    Places places{};
    places.planes = planar ? to.box.size[kChannel] : 1;
    places.src_plane = from.view.strides[kChannel];
    places.dst_plane = to.view.strides[kChannel];
    places.labels_plane = labels.strides[kChannel];
    places.inner = planar ? 1 : to.box.size[kChannel];
    places.src_pixel = from.view.strides[row_axis];
    places.dst_pixel = to.view.strides[row_axis];
    places.labels_pixel = labels.strides[row_axis];
    places.origin = inputs.begin;
    places.outputs = outputs.size;
    places.tap_step = table.step;
    places.first = &table.first[outputs.begin];
    places.count = &table.count[outputs.begin];
    places.first_label = &labels_of(row_axis).first[outputs.begin];
    places.label_step = labels_of(row_axis).step;
    if (chunks_) {
      places.run = chunks_->run(inputs, outputs);
      places.first_label = &chunk_labels_[chunks_->first_of(outputs) * vector_bytes(frame_.isa) / 4];
    }
    list_rows(places, from, to, labels, scratch);
    for (int64_t n = 0; n < to.box.size[kBatch]; ++n) {
      places.src = from.view.at({n});
      places.dst = to.view.at({n});
      places.labels = labels.at({n});
      kernel_(places);
    }
    if (!backward_ && !in_place) copy(frame_.isa, stored, labels, pooled.size);
  }

 private:
  [[nodiscard]] const Labels& labels_of(int spatial_axis) const { return labels_[spatial_axis - kDepth]; }

  void list_rows(Places& places, const Region& from, const Region& to, const View& labels,
                 Scratch& scratch) const {
    const int slow = frame_.line_axes[0], middle = frame_.line_axes[1];
    const Table &slow_table = table_of(tables_, slow), &middle_table = table_of(tables_, middle);
    const auto taps_along = [&](int line_axis) {
      const auto counts = table_of(tables_, line_axis).count.begin() + to.box.begin[line_axis];
      return std::accumulate(counts, counts + to.box.size[line_axis], int64_t{0});
    };
    auto* rows = scratch.take<LabelledRow>(to.box.size[slow] * to.box.size[middle]);
    auto* line = scratch.take<LabelledLine>(taps_along(slow) * taps_along(middle));
    const Region beside{labels, from.box};
    places.rows = rows;
    for (int64_t i = 0; i < to.box.size[slow]; ++i) {
      for (int64_t j = 0; j < to.box.size[middle]; ++j) {
        const int64_t a = to.box.begin[slow] + i, b = to.box.begin[middle] + j;
        rows[places.row_count++] = {i * to.view.strides[slow] + j * to.view.strides[middle],
                                    i * labels.strides[slow] + j * labels.strides[middle], line,
                                    int64_t{slow_table.count[a]} * middle_table.count[b]};
        for_each_line(slow_table, a, middle_table, b, [&](int64_t s, int64_t m) {
          const auto offset = [&](const Region& region) {
            return tap_offset(region, slow, slow_table, a, s) +
                   tap_offset(region, middle, middle_table, b, m);
          };
          const int64_t label = labels_of(slow).first[a] + s * labels_of(slow).step +
                                labels_of(middle).first[b] + m * labels_of(middle).step;
          *line++ = {offset(from), offset(beside), static_cast<int32_t>(label)};
        });
      }
    }
  }

  bool backward_;
  Frame frame_;
  const Tables& tables_;
  std::array<Labels, 3> labels_;
  TensorDesc workspace_;
  data_type label_type_ = data_type::s32;
  std::optional<Chunks> chunks_;
  AlignedVector<int32_t> chunk_labels_;
  PlaceKernels::Kernel kernel_;
};

}  // namespace

std::unique_ptr<Operation> make_places(Ends ends, Tables tables, std::array<Labels, 3> labels,
                                       const TensorDesc& workspace, const Plan& plan) {
  const data_type type =
      needs_f64(ends.from.type) || needs_f64(ends.to.type) ? data_type::f64 : data_type::f32;
  Frame frame(ends.from, ends.to, plan.isa);
  frame.choose_box(tables, std::array{kAllAxes}, size_of(type), plan.job_bytes, kPlanesAtOnce);
  const bool backward = ends.backward;
  return make_pipeline(std::move(ends), frame, std::move(tables), [&](const Tables& kept, Stages& stages) {
    stages.push_back(std::make_unique<PlaceStage>(type, backward, frame, kept, std::move(labels), workspace));
  });
}

}  // namespace stridewise::impl::pooling
