// Fused Winograd: a job transforms its tiles, multiplies plane by plane, and transforms back, all in cache.
#include <span>
#include <utility>

#include "convolution/staging.hpp"
#include "convolution/winograd_transforms.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Inputs of more bytes than this leave L2 before the next block of outputs would read them again.
constexpr int64_t kMostRereadBytes = 640 << 10;

/// Words [begin, end) of a tile's row.
struct WordRange {
  int64_t begin, end;
};

/// The parts of K that each plane sums over. A plane at the point at infinity along an axis leaves out the
/// pieces that lack their last tap there, whose transformed weights are zero.
class PlaneTerms {
 public:
  PlaneTerms(Scratch& scratch, const Task& task) : tiles_(task.layout.tiles) {
    unsigned has_short = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const WinogradAxis& tile = tiles_.axes[axis];
      if (tile.whole_pieces < tile.pieces) has_short |= 1U << axis;
    }
    for (unsigned infinite = 0; infinite < 8; ++infinite) {
      words_[infinite] =
          (infinite & ~has_short) != 0 ? words_[infinite & has_short] : list(scratch, task.inputs, infinite);
    }
  }

  /// Calls visit(plane, its words) for each plane.
  template <class Visit>
  void for_each_plane(const Visit& visit) const {
    const Spatial points{tiles_.axes[0].points, tiles_.axes[1].points, tiles_.axes[2].points};
    int64_t plane = 0;
    for_each_position(points, [&](const Spatial& point) {
      unsigned infinite = 0;
      for (int axis = 0; axis < 3; ++axis) infinite |= (point[axis] == points[axis] - 1 ? 1U : 0U) << axis;
      visit(plane++, words_[infinite]);
    });
  }

 private:
  /// `infinite` has a bit for each axis.
  std::span<const WordRange> list(Scratch& scratch, int64_t inputs, unsigned infinite) const {
    WordRange *const begin = scratch.take<WordRange>(tiles_.pieces()), *end = begin;
    int64_t word = 0;
    for_each_position(tiles_.piece_counts(), [&](const Spatial& piece) {
      word += inputs;
      for (int axis = 0; axis < 3; ++axis) {
        if ((infinite >> axis & 1) != 0 && piece[axis] >= tiles_.axes[axis].whole_pieces) return;
      }
      if (end == begin || end[-1].end != word - inputs) (end++)->begin = word - inputs;
      end[-1].end = word;
    });
    return {begin, end};
  }

  const WinogradTiles& tiles_;
  std::array<std::span<const WordRange>, 8> words_;
};

void write_outputs(const BoxTiles& tiles, const WinogradPlanes& sums, const Box& box,
                   const OutputWriter& writer) {
  Scratch scratch;
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  tiles.to_outputs(sums, target.view, box.size[kChannel], target.fused, writer.is_fused());
  writer.close(target);
}

/// One group's box, with its inputs transformed.
class WinogradJob {
 public:
  WinogradJob(const Task& task, const PlaneTerms& terms, int64_t group, const Box& box, bool for_gradient)
      : task_(task),
        layout_(task.layout),
        terms_(terms),
        group_(group),
        words_(layout_.tiles.pieces() * task.inputs),
        tiles_(scratch_, task, box) {
    const int64_t row = words_ - task.inputs + round_up(task.inputs, 16);
    inputs_ =
        tiles_.take_planes(scratch_, for_gradient || row >= 512 ? spread_pitch(row) : round_up(row, 16));
    tiles_.from_inputs(inputs_);
  }

  /// One block, unless the inputs outgrow L2. Several blocks then share each read of a plane, as many as
  /// have sums about the size of the inputs.
  [[nodiscard]] int64_t outputs_at_once() const {
    const int64_t bytes = layout_.tiles.planes() * inputs_.plane_step * 4;
    return round_up(bytes > kMostRereadBytes ? layout_.inputs : 1, layout_.block);
  }

  /// Finishes some blocks of outputs, for a job with all inputs.
  void multiply(const Box& box, const OutputWriter& writer) const {
    Scratch scratch;
    const WinogradPlanes sums = tiles_.take_planes(scratch, round_up(box.size[kChannel], layout_.lanes));
    add_products(box, sums);
    write_outputs(tiles_, sums, box, writer);
  }

  /// For some blocks of outputs, a plane at a time. The first inputs start the sums.
  void add_products(const Box& box, const WinogradPlanes& sums) const {
    const GemmKernel kernel = gemm_kernel(task_.plan);
    const int64_t first = box.begin[kChannel] % layout_.outputs, last = first + box.size[kChannel];
    // The weights of a slice adjoin only within a piece.
    const int64_t k_block = task_.plan.slices ? task_.inputs : balanced(words_, task_.plan.k_block);
    Scratch scratch;
    GemmRow* rows = scratch.take<GemmRow>(tiles_.count());
    KSegment* k_segments = scratch.take<KSegment>(layout_.tiles.pieces());
    for (int64_t t = 0; t < tiles_.count(); ++t) rows[t] = {t * inputs_.pitch * 4, t * sums.pitch};
    const std::span panels(scratch.take<Panels>(ceil_div(last - first, layout_.block)),
                           ceil_div(last - first, layout_.block));
    for (int64_t output = first; Panels& each : panels)
      each = panels_of(std::exchange(output, output + layout_.block));
    terms_.for_each_plane([&](int64_t plane, std::span<const WordRange> counted) {
      for (const Panels& block : panels) {
        const int64_t row_bytes = block.width * 4;
        const std::byte* weights = block[plane];
        const std::byte* next = &block != &panels.back() ? (&block)[1][plane] : panels.front()[plane + 1];
        std::byte* dst = sums.plane(plane) + (&block - panels.data()) * layout_.block * 4;
        for (int64_t begin = 0; begin < words_; begin += k_block) {
          int64_t count = 0;
          for (const WordRange& each : counted) {
            const int64_t from = std::max(begin, each.begin),
                          length = std::min(begin + k_block, each.end) - from;
            if (length > 0) k_segments[count++] = {from * 4, weights_row(from) * row_bytes, length};
          }
          const bool starts = begin == 0 && task_.first_input == 0;
          if (count == 0 && !starts) continue;
          const FusedEpilogue fused = fused_for_k_block({}, dst, starts, false);
          const std::byte* prefetch_from = begin + k_block < words_
                                               ? weights + weights_row(begin + k_block) * row_bytes
                                               : next + task_.first_input * row_bytes;
          kernel({inputs_.plane(plane), weights, dst, rows, tiles_.count(), k_segments, count, 4, block.width,
                  fused, prefetch_from, k_block * row_bytes});
        }
      }
    });
  }

  /// For one block of outputs.
  void add_gradient(int64_t output, const Box& box, const View& gradient) const {
    Scratch scratch;
    const Panels panels = panels_of(output);
    const int64_t width = panels.width, bytes = panels.bytes;
    const View view = fetch_gradient(scratch, task_, gradient, box, Order::channels_last);
    const WinogradPlanes columns = tiles_.take_planes(scratch, width);
    tiles_.from_outputs(columns, view, box.size[kChannel], view.data == gradient.at(box.begin));
    GemmRow* rows = scratch.take<GemmRow>(words_);
    const KSegment segment{0, 0, tiles_.count()};
    const WordRange* listed = nullptr;
    int64_t count = 0;
    terms_.for_each_plane([&](int64_t plane, std::span<const WordRange> counted) {
      if (std::exchange(listed, counted.data()) != counted.data()) {
        count = 0;
        for (const WordRange& each : counted) {
          for (int64_t word = each.begin; word < each.end; word += task_.inputs) {
            const int64_t first = weights_row(word);
            for (int64_t i = 0; i < task_.inputs; ++i) rows[count++] = {(word + i) * 4, (first + i) * width};
          }
        }
      }
      if (count == 0) return;
      std::byte* sums = panels[plane];
      gemm_kernel(task_.plan)({inputs_.plane(plane), columns.plane(plane), sums, rows, count, &segment, 1,
                               inputs_.pitch * 4, width, fused_for_k_block({}, sums, false, false),
                               sums + bytes, bytes});
    });
  }

 private:
  /// The weights of one block of outputs, in each plane.
  struct Panels {
    std::byte* data;
    int64_t width, bytes;

    std::byte* operator[](int64_t plane) const { return data + plane * bytes; }
  };

  /// Where a word of this job lies among those of all inputs.
  [[nodiscard]] int64_t weights_row(int64_t word) const {
    if (task_.inputs == layout_.inputs) return word;
    return word / task_.inputs * layout_.inputs + task_.first_input + word % task_.inputs;
  }

  [[nodiscard]] Panels panels_of(int64_t output) const {
    const int64_t width = layout_.width(output);
    return {task_.weights + layout_.planes_at(group_, output), width, layout_.plane_rows() * width * 4};
  }

  Scratch scratch_;
  const Task& task_;
  const WeightLayout& layout_;
  const PlaneTerms& terms_;
  int64_t group_, words_;
  BoxTiles tiles_;
  WinogradPlanes inputs_{};
};

/// The sums of all outputs stay in cache, while the inputs pass through it a slice at a time.
void forward_in_slices(const Task& task, const Box& whole, const OutputWriter& writer) {
  const int64_t at_once = inputs_at_once(task.correlation, task.plan, false);
  for_each_group(task.layout, whole, [&](int64_t group, const Box& box) {
    Scratch scratch;
    const BoxTiles tiles(scratch, task, box);
    const WinogradPlanes sums = tiles.take_planes(scratch, round_up(box.size[kChannel], task.layout.lanes));
    for (Task slice = task; slice.first_input < task.inputs; slice.first_input += at_once) {
      slice.inputs = std::min(at_once, task.inputs - slice.first_input);
      Scratch own;
      const PlaneTerms terms(own, slice);
      WinogradJob(slice, terms, group, box, false).add_products(box, sums);
    }
    write_outputs(tiles, sums, box, writer);
  });
}

void forward(const Task& task, const Box& whole, const OutputWriter& writer) {
  if (task.plan.slices) return forward_in_slices(task, whole, writer);
  Scratch scratch;
  const PlaneTerms terms(scratch, task);
  for_each_group(task.layout, whole, [&](int64_t group, const Box& box) {
    const WinogradJob job(task, terms, group, box, false);
    const int64_t end = box.begin[kChannel] + box.size[kChannel];
    for (Box part = box; part.begin[kChannel] < end; part.begin[kChannel] += part.size[kChannel]) {
      part.size[kChannel] = std::min(job.outputs_at_once(), end - part.begin[kChannel]);
      job.multiply(part, writer);
    }
  });
}

void gradient(const Task& task, const Box& whole, const View& gradient) {
  Scratch scratch;
  const PlaneTerms terms(scratch, task);
  for_each_group(task.layout, whole, [&](int64_t group, const Box& box) {
    const WinogradJob job(task, terms, group, box, true);
    for_each_block(task.layout, box,
                   [&](int64_t output, const Box& part) { job.add_gradient(output, part, gradient); });
  });
}

}  // namespace

const SchemeJobs kWinogradJobs{forward, gradient};

}  // namespace stridewise::impl::convolution
