#include "resampling/nearest.hpp"

#include "resampling/kernels/pick.hpp"
#include "separable/chunks.hpp"

namespace stridewise::impl::resampling {
namespace {

using namespace separable;

class PickStage : public Stage {
 public:
  PickStage(data_type type, const Frame& frame, const Tables& tables)
      : Stage(kAllAxes, type, type), frame_(frame), tables_(tables), kernel_(pick_kernels(frame.isa).pixels) {
    const Table& table = table_of(tables, frame.row_axis);
    const int64_t pixel_bytes = frame.inner() * size_of(type), lanes = vector_bytes(frame.isa) / 4;
    const int64_t job_pixels = frame.box[frame.row_axis];
    if (pixel_bytes % 4 == 0 && pixel_bytes < 4 * lanes) {
      kernel_ = pick_kernels(frame.isa).words;
      chunks_.emplace(table, pixel_bytes / 4, job_pixels, best_chunk_shape(table, pixel_bytes / 4, 1, lanes));
    } else if (pixel_bytes < 16) {
      kernel_ = pick_kernels(frame.isa).bytes;
      chunks_.emplace(table, pixel_bytes, job_pixels, ChunkShape{.lanes = 16});
      byte_index_.assign(chunks_->index().begin(), chunks_->index().end());
    }
  }

  void run(const Region& from, const Region& to, const Arguments& /*arguments*/) const override {
    const int64_t bytes = size_of(reads);
    const int row_axis = frame_.row_axis, slow = frame_.line_axes[0], middle = frame_.line_axes[1];
    Scratch scratch;
    RowPair* rows = scratch.take<RowPair>(to.box.size[slow] * to.box.size[middle]);
    Pick pick{};
    pick.rows = rows;
    for (int64_t i = 0; i < to.box.size[slow]; ++i) {
      const int64_t plane = tap_offset(from, slow, table_of(tables_, slow), to.box.begin[slow] + i, 0);
      for (int64_t j = 0; j < to.box.size[middle]; ++j) {
        const int64_t row = tap_offset(from, middle, table_of(tables_, middle), to.box.begin[middle] + j, 0);
        rows[pick.row_count++] = {(i * to.view.strides[slow] + j * to.view.strides[middle]) * bytes,
                                  (plane + row) * bytes};
      }
    }
    const bool planar = frame_.order == Order::channels_first;
    const Range inputs = range_of(from.box, row_axis), outputs = range_of(to.box, row_axis);
    pick.planes = planar ? to.box.size[kChannel] : 1;
    pick.src_plane = from.view.strides[kChannel] * bytes;
    pick.dst_plane = to.view.strides[kChannel] * bytes;
    pick.first = &table_of(tables_, row_axis).first[outputs.begin];
    pick.origin = inputs.begin;
    pick.outputs = outputs.size;
    pick.pixel_bytes = planar ? bytes : to.box.size[kChannel] * bytes;
    pick.src_pixel = from.view.strides[row_axis] * bytes;
    pick.dst_pixel = to.view.strides[row_axis] * bytes;
    pick.writes_far = volume(frame_.out) * bytes > 4 * kLargestCachedBytes;
    if (chunks_) pick.run = chunks_->run(inputs, outputs);
    if (!byte_index_.empty()) pick.byte_index = &byte_index_[chunks_->first_of(outputs) * 16];
    for (int64_t n = 0; n < to.box.size[kBatch]; ++n) {
      pick.src = from.view.at({n});
      pick.dst = to.view.at({n});
      kernel_(pick);
    }
  }

 private:
  Frame frame_;
  const Tables& tables_;
  void (*kernel_)(const Pick&);
  std::optional<Chunks> chunks_;
  AlignedVector<uint8_t> byte_index_;
};

}  // namespace

std::unique_ptr<Operation> make_nearest(Ends ends, Tables tables, const Plan& plan) {
  Frame frame(ends.from, ends.to, plan.isa);
  frame.choose_box(tables, std::array{kAllAxes}, size_of(ends.from.type), plan.job_bytes);
  const data_type type = ends.from.type;
  return make_pipeline(std::move(ends), frame, std::move(tables), [&](const Tables& kept, Stages& stages) {
    stages.push_back(std::make_unique<PickStage>(type, frame, kept));
  });
}

}  // namespace stridewise::impl::resampling
