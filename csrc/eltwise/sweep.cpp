#include "eltwise/sweep.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/threads.hpp"
#include "eltwise/tiling.hpp"
#include "eltwise/transform.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::eltwise {
namespace {

/// Both sides of a job fit in L2, and its set-up is a small part of its time.
constexpr int64_t kJobElements = int64_t{32} << 10;

/// What moving an element costs from L2, and roughly what each step adds.
constexpr double kCyclesPerPass = 0.25;

/// The channel axis becomes three: blocks of 16, their halves, and the channels of a half. Every supported
/// layout is strided in those. The last two stand after the tensor's own axes.
constexpr int kHalves = kMaxRank, kInHalf = kMaxRank + 1, kRank = kMaxRank + 2;
constexpr int64_t kHalf = 8, kBlock = 16;
using Numbers = PerAxis<kRank>;

/// Where a tensor keeps a region.
struct Placement {
  int64_t offset = 0;
  Numbers strides{};
};

Placement place(const TensorDesc& tensor, int64_t first_channel) {
  Placement placement;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    placement.strides[axis] = tensor.dims[axis] == 1 ? 0 : tensor.strides[axis];
  }
  const auto offset_of = [&, stride = placement.strides[1]](int64_t channel) {
    return channel / tensor.channel_block * stride + channel % tensor.channel_block;
  };
  if (tensor.rank > 1 && tensor.dims[1] > 1) {
    placement.offset = offset_of(first_channel);
    placement.strides[1] = offset_of(kBlock);
    placement.strides[kHalves] = offset_of(kHalf);
    placement.strides[kInHalf] = offset_of(1);
  }
  return placement;
}

/// Elements that are strided in every tensor, cut into jobs.
class SweepRegion {
 public:
  /// The destination comes first, then the source and the operands; alone, it is to be cleared.
  SweepRegion(const Numbers& size, std::vector<Placement> tensors)
      : size_(size), tensors_(std::move(tensors)) {
    merge_axes();
    const Numbers& dst = tensors_[0].strides;
    tile_ = choose_tile(size_, dst, is_padding() ? dst : tensors_[1].strides, kJobElements);
    for (const int axis : inner_first(size_, dst)) {
      if (size_[axis] > 1) axes_.push_back(axis);
      jobs_ *= ceil_div(size_[axis], tile_[axis]);
    }
  }

  [[nodiscard]] bool is_padding() const { return tensors_.size() == 1; }
  [[nodiscard]] int64_t jobs() const { return jobs_; }

  /// Sets `size`, and returns view(tensor, data, type), which gives a tensor's part of the job.
  auto locate(int64_t job, Index& size) const {
    Numbers begin{};
    std::array<int, kAxes> sources{};
    int slot = kAxes;
    size.fill(1);
    for (const int axis : axes_) {
      const int64_t count = ceil_div(size_[axis], tile_[axis]);
      begin[axis] = job % count * tile_[axis];
      job /= count;
      if (tile_[axis] == 1) continue;
      sources[--slot] = axis;
      size[slot] = std::min(tile_[axis], size_[axis] - begin[axis]);
    }
    return [this, begin, sources, slot](std::size_t tensor, void* data, data_type type) {
      const Placement& placement = tensors_[tensor];
      int64_t offset = placement.offset;
      for (const int axis : axes_) offset += begin[axis] * placement.strides[axis];
      View view{static_cast<std::byte*>(data) + offset * size_of(type), type, {}};
      for (int i = slot; i < kAxes; ++i) view.strides[i] = placement.strides[sources[i]];
      return view;
    };
  }

 private:
  /// Folds an axis into the one inside it where it follows on in every tensor.
  void merge_axes() {
    int inner = -1;
    for (const int axis : inner_first(size_, tensors_[0].strides)) {
      const auto follows_on = [&](const Placement& p) {
        return p.strides[axis] == p.strides[inner] * size_[inner];
      };
      if (inner >= 0 && std::ranges::all_of(tensors_, follows_on)) {
        size_[inner] *= std::exchange(size_[axis], 1);
      } else {
        inner = axis;
      }
    }
  }

  Numbers size_, tile_{};
  std::vector<Placement> tensors_;
  /// Those longer than 1, from the destination's innermost.
  std::vector<int> axes_;
  int64_t jobs_ = 1;
};

class Sweep final : public Operation {
 public:
  Sweep(Isa isa, const TensorDesc& dst, const TensorDesc& src, std::vector<Link> chain)
      : isa_(isa), dst_type_(dst.type), src_type_(src.type), chain_(std::move(chain)) {
    if (is_empty(dst)) return;
    cycles_ =
        static_cast<double>(element_count(dst)) * kCyclesPerPass * static_cast<double>(1 + chain_.size());
    std::vector<const TensorDesc*> tensors{&dst, &src};
    for (const Link& link : chain_) tensors.push_back(&link.operand);

    Numbers size;
    size.fill(1);
    std::ranges::copy(dst.sizes(), size.begin());
    const int64_t channels = size[1];
    const auto add = [&](int64_t first, int64_t blocks, int64_t halves, int64_t in_half) {
      if (blocks * halves * in_half == 0) return;
      size[1] = blocks, size[kHalves] = halves, size[kInHalf] = in_half;
      std::vector<Placement> placements;
      for (const TensorDesc* tensor : tensors) placements.push_back(place(*tensor, first));
      jobs_ += regions_.emplace_back(size, std::move(placements)).jobs();
    };
    if (std::ranges::none_of(tensors, &TensorDesc::blocked)) {
      add(0, 1, 1, channels);
      return;
    }
    const int64_t in_blocks = channels / kBlock * kBlock, in_halves = channels / kHalf * kHalf;
    add(0, channels / kBlock, 2, kHalf);
    add(in_blocks, 1, 1, in_halves - in_blocks);
    add(in_halves, 1, 1, channels - in_halves);

    if (const int64_t used = channels % dst.channel_block; used != 0) {
      Placement padding = place(dst, channels - used);
      padding.offset += used;
      padding.strides[kInHalf] = 1;
      size[1] = size[kHalves] = 1;
      size[kInHalf] = dst.channel_block - used;
      jobs_ += regions_.emplace_back(size, std::vector{padding}).jobs();
    }
  }

  void run(const Arguments& arguments) const override {
    parallel_for(jobs_, cycles_, [&](int64_t job) {
      const SweepRegion* region = regions_.data();
      for (; job >= region->jobs(); ++region) job -= region->jobs();
      run_job(*region, job, arguments);
    });
  }

 private:
  void run_job(const SweepRegion& region, int64_t job, const Arguments& arguments) const {
    Box box;
    const auto view = region.locate(job, box.size);
    const View dst = view(0, arguments.dst, dst_type_);
    if (region.is_padding()) return clear(isa_, dst, box.size);
    Scratch scratch;
    const std::span steps(scratch.take<Step>(std::ssize(chain_)), chain_.size());
    for (std::size_t i = 0; i < chain_.size(); ++i) {
      const Link& link = chain_[i];
      std::construct_at(&steps[i], link.step)->operand = view(2 + i, link.data(arguments), link.operand.type);
    }
    const bool wide = needs_f64(src_type_) || needs_f64(dst_type_);
    transform(isa_, dst, box, view(1, arguments.src, src_type_), steps,
              wide ? data_type::f64 : data_type::f32);
  }

  Isa isa_;
  data_type dst_type_, src_type_;
  std::vector<Link> chain_;
  std::vector<SweepRegion> regions_;
  int64_t jobs_ = 0;
  double cycles_ = 0;
};

}  // namespace

std::unique_ptr<Operation> make_sweep(Isa isa, const TensorDesc& dst, const TensorDesc& src,
                                      std::vector<Link> chain) {
  return std::make_unique<Sweep>(isa, dst, src, std::move(chain));
}

}  // namespace stridewise::impl::eltwise
