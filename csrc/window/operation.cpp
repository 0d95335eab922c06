// The result is computed a tile at a time, and each tile goes through all the passes while it is in cache.
#include "window/operation.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "base/threads.hpp"
#include "eltwise/epilogue.hpp"
#include "tensor/copy.hpp"
#include "tensor/padding.hpp"
#include "tensor/residence.hpp"
#include "window/call.hpp"
#include "window/fixed_point.hpp"
#include "window/normalising.hpp"
#include "window/picking.hpp"
#include "window/pieces.hpp"
#include "window/prefetch.hpp"
#include "window/recoding.hpp"
#include "window/tables.hpp"
#include "window/tiling.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// Enough jobs that a thread that starts late delays the call little. A job is a run of tiles.
constexpr int64_t kJobsPerThread = 16;
/// Where jobs must not depend on the thread count, there is one for every `kShortRun` cycles, up to 8, and
/// one more for every `kLongRun`.
constexpr double kShortRun = 4e4, kLongRun = 2.5e5;
/// What moving a byte to or from the last-level cache adds to the kernels' own time.
constexpr double kCyclesPerByte = 0.04;
/// Narrower parts of a row would leave hardware prefetchers no time to start.
constexpr int64_t kFewestSharedColumns = 256;
/// In elements: the longest row that a first pass along the depth joins with the next.
constexpr int64_t kLongestJoinedRow = 128;

/// One for each pass.
using Prefetches = std::array<Prefetch, 3>;

class TiledOperation : public Operation {
 public:
  TiledOperation(Problem problem, const Plan& plan)
      : problem_(as_planned(std::move(problem), plan)),
        schedule_(problem_, plan),
        isa_(plan.isa),
        source_size_(sizes_of(problem_.from)),
        size_(sizes_of(problem_.to)),
        prefetches_(choose_prefetches(false)),
        probed_(choose_probed(problem_)) {
    const Tiling tiling = choose_tiling(problem_, schedule_, plan.job_bytes);
    tile_ = tiling.tile;
    piece_ = tiling.piece;
    if (problem_.unpicked) picker_.emplace(problem_);
    for (int axis = 0; axis < kAxes; ++axis) tiles_[axis] = ceil_div(size_[axis], tile_[axis]);
    for (size_t number = 0; const Pass& pass : schedule_.passes()) {
      FixedPointFormat& format = formats_[number++];
      if (pass.is_fixed_point()) format = format_for(problem_, pass, number == schedule_.passes().size());
      slack_ = std::max(slack_, overread(pass));
      is_flat_ |= is_flat(pass);
      add_pieces(pass, pass.axis, tiling.piece[pass.axis], format);
      if (pass.lines) add_pieces(pass, kHeight, tiling.piece[kHeight], format);
      if (pass.layers) add_pieces(pass, kDepth, tiling.piece[kDepth], format);
    }
    // The width is the slowest axis of the tile loop, since its tables are the largest and so stay in cache.
    const bool is_planar = schedule_.order == Order::channels_first;
    order_ = is_planar ? std::array{kHeight, kDepth, kChannel, kBatch, kWidth}
                       : std::array{kChannel, kHeight, kDepth, kBatch, kWidth};
    const Pass& first = schedule_.passes().front();
    const bool has_buffers = schedule_.passes().size() > 1 || first.staging.copies ||
                             schedule_.result.copies || picker_ || problem_.has_border();
    const auto* cut = std::ranges::find_if(order_, [&](int axis) { return tiles_[axis] > 1; });
    if (!has_buffers && first.kernel->tables != Tables::shared && cut != order_.end() &&
        (is_planar || *cut != kChannel))
      joined_axis_ = *cut;
    cycles_ = schedule_.cycles() +
              kCyclesPerByte * (problem_.bytes_read() + real(volume(size_) * size_of(problem_.to.type)));
    // A kernel may order its sums by the box that it gets, so those must not follow the number of threads.
    // The order of maxima, which shows in the sign of a zero, goes only by the box's width.
    const bool adds =
        problem_.reduction == Reduction::sum || problem_.reduction == Reduction::argmax_gradient;
    const bool has_order = adds || (problem_.reduction == Reduction::max && joined_axis_ == kWidth);
    if (joined_axis_ && has_order && first.lines && !is_by_channel(first)) {
      const double runs = std::clamp(cycles_ / kShortRun, 1.0, 8.0) + cycles_ / kLongRun;
      fixed_run_ = static_cast<int64_t>(std::ceil(static_cast<double>(volume(tiles_)) / runs));
    }
  }

  void run(const Arguments& arguments) const override {
    const View labels = problem_.labels.present() ? view_of(problem_.labels, arguments.workspace) : View{};
    auto* const src = static_cast<std::byte*>(problem_.backward ? arguments.dst : arguments.src);
    const Region source{view_of(problem_.from, src + problem_.from.offset * size_of(problem_.from.type)),
                        problem_.backward ? labels : View{},
                        {}};
    void* const dst = problem_.backward ? arguments.src : arguments.dst;
    const bool normalises = schedule_.normaliser != Schedule::Normaliser::none;
    const Affine affine = normalises ? bind_affine(problem_, arguments) : Affine();
    const Epilogue epilogue = schedule_.result.copies && !normalises
                                  ? bind_epilogue(isa_, problem_.attributes, problem_.to, dst, arguments)
                                  : Epilogue{isa_, view_of(problem_.to, dst), {}};
    const int64_t tiles = volume(tiles_), threads = threads_for(cycles_);
    const size_t last = schedule_.passes().size() - 1;
    const bool is_cold = probed_ == Probed::source
                             ? is_cold_source(source.values, source_size_)
                             : probed_ == Probed::result && is_cold_result(epilogue.dst, size_);
    const Prefetches chosen = is_cold ? choose_prefetches(true) : prefetches_;
    const bool streams = chosen[last].streams;
    const int64_t per_job = fixed_run_ > 0             ? fixed_run_
                            : threads == 1 && !streams ? tiles
                                                       : ceil_div(tiles, threads * kJobsPerThread);
    const double streamed_jobs =
        streams ? streamed_share(problem_, threads) * real(tiles) / real(per_job) : 0;
    parallel_for(ceil_div(tiles, per_job), cycles_, [&](int64_t job) {
      Prefetches prefetches = chosen;
      if (streams && streamed_jobs == 0) prefetches[last] = {.may_stream = true};
      prefetches[last].streams &= real(job) + 0.5 < streamed_jobs;
      std::array<std::optional<Piece>, 3> spares;
      Box box;
      for (int64_t rest = job * per_job; const int axis : order_)
        box.begin[axis] = rest % tiles_[axis] * tile_[axis], rest /= tiles_[axis];
      for (int64_t left = std::min(per_job, tiles - job * per_job), joined = 1; left > 0; left -= joined) {
        for (int axis = 0; axis < kAxes; ++axis)
          box.size[axis] = std::min(tile_[axis], size_[axis] - box.begin[axis]);
        if (joined_axis_) {
          const int axis = *joined_axis_;
          const int64_t end = axis < kDepth ? size_[axis] : round_up(box.begin[axis] + 1, piece_[axis]);
          box.size[axis] = std::min(left * tile_[axis], std::min(end, size_[axis]) - box.begin[axis]);
          joined = ceil_div(box.size[axis], tile_[axis]);
        }
        run_tile(box, source, epilogue, affine, problem_.backward ? View{} : labels, prefetches, spares);
        for (const int axis : order_) {
          if ((box.begin[axis] += box.size[axis]) < size_[axis]) break;
          box.begin[axis] = 0;
        }
      }
      // Streaming stores are not ordered with others.
      if (streams) std::atomic_thread_fence(std::memory_order_seq_cst);
    });
  }

 private:
  [[nodiscard]] Prefetches choose_prefetches(bool is_cold) const {
    Prefetches prefetches{};
    std::ranges::transform(schedule_.passes(), prefetches.begin(), [&](const Pass& pass) {
      return choose_prefetch(problem_, schedule_, pass, is_cold);
    });
    return prefetches;
  }

  [[nodiscard]] bool joins_rows() const {
    const Pass& first = schedule_.passes().front();
    return first.axis == kDepth && first.inner / first.in[kHeight] <= kLongestJoinedRow;
  }

  /// Whether a piece also takes the inputs that no window reads. Whole rows follow each other in memory, so a
  /// pass along the depth or a transposition takes short ones as one.
  [[nodiscard]] bool takes_all_inputs(int axis, const Piece& piece) const {
    const Axis& window = problem_.axes[axis - kDepth];
    const Pass& first = schedule_.passes().front();
    if (axis == kDepth) return false;
    if (is_flat_) return true;
    if (piece.outputs.size != window.outputs) return false;
    if (first.staging.transposes && 3 * piece.inputs.size >= 2 * window.inputs) return true;
    return axis == kWidth && joins_rows();
  }

  void add_pieces(const Pass& pass, int axis, int64_t size, const FixedPointFormat& format) {
    const Axis& window = problem_.axes[axis - kDepth];
    pieces_[axis - kDepth].emplace(window, size, [this, &pass, &window, &format, axis](Range outputs) {
      Piece piece;
      piece.outputs = outputs;
      if (pass.kernel->tables == Tables::computed) {
        pass.kernel->prepare(pass, piece);
        return piece;
      }
      piece.table = window.table(outputs);
      piece.inputs = inputs_of(piece.table, {0, outputs.size}, window);
      if (takes_all_inputs(axis, piece)) piece.inputs = {0, window.inputs};
      const bool pairs_pixels =
          pass.is_fixed_point() && pass.kernel->lanes == Lanes::along && !pass.pairs_by_permute();
      piece.origin = pairs_pixels ? 0 : piece.inputs.begin;
      if (pass.is_fixed_point()) {
        const FixedPointFormat own = fitted_to(piece.table, format);
        pack_weights(piece.table, own, pairs_pixels ? std::optional(piece.inputs.begin) : std::nullopt,
                     window.is_uniform);
        piece.rounding = own.rounding;
        if (own.defers_low_digits) piece.doubts = doubts_of(piece.table, own.rounding.low_bits);
      }
      if (problem_.reduction == Reduction::fixed_sum && !pass.is_fixed_point()) {
        for (double& weight : piece.table.weights) weight /= 1 << kFractionBits;
      }
      if (pass.pairs_by_permute()) {
        for (int32_t& count : piece.table.count) count = (count + 1) / 2;
      }
      piece.most_taps = std::reduce(piece.table.count.begin(), piece.table.count.end(), 0, std::ranges::max);
      // In linear upsampling, an output with one tap lies on a source pixel that `pixels` already has in
      // registers, so it counts as full.
      const bool has_all_at_hand =
          pass.lines && interpolates(window) && window.ratio() < 1 && !problem_.backward;
      piece.are_mostly_full =
          pass.kernel->lanes == Lanes::across &&
          (has_all_at_hand ||
           8 * std::ranges::count(piece.table.count, piece.most_taps) >= 7 * outputs.size - 16);
      (axis == pass.axis || is_by_channel(pass) ? pass.kernel->prepare : prepare_taps)(pass, piece);
      // The chunks replace the table: along the width a tile is a whole piece, so nothing looks up a part of
      // it.
      if (axis == kWidth && !piece.chunk_list.empty()) piece.table = {};
      piece.table.weights = std::vector<double>();
      return piece;
    });
  }

  void run_tile(const Box& box, const Region& source, const Epilogue& epilogue, const Affine& affine,
                const View& labels, const Prefetches& prefetches,
                std::array<std::optional<Piece>, 3>& spares) const {
    TileTables tables;
    Box inputs = box;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      if (!pieces_[axis - kDepth]) continue;
      const auto [piece, output_shift, input_shift] =
          pieces_[axis - kDepth]->find(box.begin[axis], spares[axis - kDepth]);
      const Range outputs{box.begin[axis] - output_shift - piece->outputs.begin, box.size[axis]};
      const bool is_whole = outputs.size == piece->outputs.size;
      const Range read =
          is_whole ? piece->inputs : inputs_of(piece->table, outputs, problem_.axes[axis - kDepth]);
      tables[axis] = {piece, outputs.begin, is_whole ? piece->origin : read.begin};
      inputs.begin[axis] = read.begin + input_shift - problem_.axes[axis - kDepth].border.before;
      inputs.size[axis] = read.size;
    }
    Scratch scratch;
    const Axis::Border postponed = postpone_border(inputs);
    Region from = fetch(scratch, source, inputs);
    const Region destination{epilogue.dst.from(box.begin), labels.from(box.begin), box.size};
    const std::span<const Pass> passes = schedule_.passes();
    for (size_t number = 0; number < passes.size(); ++number) {
      const Pass& pass = passes[number];
      const Signature& signature = pass.signature;
      if (pass.staging.copies && number > 0)
        from = copied(from, take(scratch, signature.reads, signature.labels, from.size));
      Index size = pass.result_size(from.size, box.size);
      const bool is_last = number + 1 == passes.size(),
                 leaves_room = postponed && !is_last && passes[number + 1].axis == kWidth;
      const int64_t columns = size[kWidth];
      if (leaves_room) size[kWidth] += postponed.before + postponed.after;
      const bool has_planes_as_rows =
          (number == 0 && joins_rows()) || (number + 2 == passes.size() && passes.back().axis == kDepth &&
                                            !schedule_.result.copies && columns == size_[kWidth]);
      const Region result =
          is_last && !schedule_.result.copies
              ? destination
              : take(scratch, signature.writes, labels.data ? label_type(signature.writes) : data_type::undef,
                     size, has_planes_as_rows);
      Region to = result;
      if (leaves_room)
        to.values = result.values.from({0, 0, 0, 0, postponed.before}), to.size[kWidth] = columns;
      const auto run_pass = [&](const Region& in, const Region& out) {
        call(pass, schedule_.order, prefetches[number], affine, tables, in, out);
      };
      const bool is_shared = volume(tiles_) == 1 && !is_last && pass.axis != kWidth;
      is_shared ? share_columns(from, to, run_pass) : run_pass(from, to);
      if (leaves_room) fill_border(to, postponed);
      if (problem_.rounding == ByteRounding::pillow && !pass.is_fixed_point())
        round_to(isa_, problem_.from.type, scratch_tile_of(result));
      from = result;
    }
    if (!schedule_.result.copies) return;
    if (labels.data) copy(isa_, destination.labels, from.labels, box.size);
    store(scratch, from, box, epilogue, affine);
  }

  /// Runs a pass of a problem's only tile, such as a global mean, with its columns split among the threads.
  /// Columns are independent, so the result does not depend on the split.
  template <class RunPass>
  void share_columns(const Region& from, const Region& to, const RunPass& run_pass) const {
    const int64_t columns = to.size[kWidth],
                  width =
                      std::max(round_up(ceil_div(columns, threads_for(cycles_)), 64), kFewestSharedColumns);
    if (width >= columns) return run_pass(from, to);
    parallel_for(ceil_div(columns, width), cycles_, [&](int64_t part) {
      const auto slice = [&](Region region) -> Region {
        const Index start{0, 0, 0, 0, part * width};
        region.size[kWidth] = std::min(width, columns - part * width);
        return {region.values.from(start), region.labels.from(start), region.size};
      };
      run_pass(slice(from), slice(to));
    });
  }

  [[nodiscard]] bool is_inside(const Box& inputs, int axis) const {
    return inputs.begin[axis] >= 0 && inputs.begin[axis] + inputs.size[axis] <= source_size_[axis];
  }

  /// Delays the left and right padding until just before the pass along the width, so that earlier passes can
  /// read the source in place. Removes that border from `inputs`, and returns it.
  Axis::Border postpone_border(Box& inputs) const {
    const Pass& first = schedule_.passes().front();
    if (!problem_.axes[2].border || first.axis == kWidth || first.staging.copies) return {};
    int64_t &begin = inputs.begin[kWidth], &size = inputs.size[kWidth];
    const Axis::Border border{std::max<int64_t>(-begin, 0),
                              std::max<int64_t>(begin + size - source_size_[kWidth], 0)};
    const int64_t columns = size - border.before - border.after;
    const bool has_columns =
        columns == source_size_[kWidth] ||
        (problem_.padding != padding_mode::circular && columns > std::max(border.before, border.after));
    if (!has_columns) return {};
    begin += border.before, size = columns;
    return border;
  }

  void fill_border(const Region& inside, Axis::Border border) const {
    const Padded padded{
        inside.values, {inside.size[kDepth], inside.size[kHeight], inside.size[kWidth]}, problem_.padding};
    for (const auto [begin, size] :
         {Range{-border.before, border.before}, Range{inside.size[kWidth], border.after}}) {
      Box side{{}, inside.size};
      side.begin[kWidth] = begin, side.size[kWidth] = size;
      copy_padded(isa_, inside.values.from(side.begin), padded, side);
    }
  }

  /// What the first pass reads.
  Region fetch(Scratch& scratch, const Region& source, const Box& inputs) const {
    const Pass& first = schedule_.passes().front();
    Region from{source.values.from(inputs.begin), source.labels.from(inputs.begin), inputs.size};
    if (picker_) from.values = (*picker_)(scratch, source.values.data, inputs);
    const bool recodes = problem_.recoding != Recoding::none,
               pads = problem_.has_border() &&
                      !(is_inside(inputs, kDepth) && is_inside(inputs, kHeight) && is_inside(inputs, kWidth));
    if (pads || recodes) {
      const Region staged =
          take(scratch, recodes ? problem_.inner_type : first.signature.reads, data_type::undef, from.size);
      if (pads) {
        const Spatial size{source_size_[kDepth], source_size_[kHeight], source_size_[kWidth]};
        copy_padded(isa_, staged.values, {source.values, size, problem_.padding}, inputs);
      }
      if (recodes) recode(isa_, problem_.recoding, scratch_tile_of(staged), (pads ? staged : from).values);
      if (staged.values.type == first.signature.reads) return staged;
      from = staged;
    }
    if (!first.staging.copies) return from;
    return copied(from, take(scratch, first.signature.reads, first.signature.labels, from.size));
  }

  /// From the last pass's buffer to the destination.
  void store(Scratch& scratch, Region from, const Box& box, const Epilogue& epilogue,
             const Affine& affine) const {
    const auto convert_to = [&](data_type type) {
      if (from.values.type != type) from = copied(from, take(scratch, type, data_type::undef, box.size));
    };
    const View dst = epilogue.dst.from(box.begin);
    if (problem_.inner_type != data_type::undef) convert_to(problem_.inner_type);
    if (problem_.recoding == Recoding::complemented && problem_.attributes.post_ops.empty() &&
        copy_complemented(isa_, dst, from.values, box.size))
      return;
    undo_recoding(isa_, problem_.recoding, scratch_tile_of(from));
    if (schedule_.normaliser == Schedule::Normaliser::copy) {
      if (from.values.type != data_type::u8) convert_to(data_type::f32);
      return split_channels(isa_, dst, from.values, box.size, affine);
    }
    if (epilogue.steps.empty()) return copy(isa_, dst, from.values, box.size);
    convert_to(needs_f64(from.values.type) || needs_f64(dst.type) ? data_type::f64 : data_type::f32);
    epilogue.write(box, from.values);
  }

  [[nodiscard]] ScratchTile scratch_tile_of(const Region& taken) const {
    return {taken.values, taken.size, schedule_.order};
  }

  [[nodiscard]] Region copied(const Region& from, const Region& to) const {
    copy(isa_, to.values, from.values, from.size);
    if (to.labels.data) copy(isa_, to.labels, from.labels, from.size);
    return to;
  }

  /// Takes a dense buffer from scratch. Long rows start on cache lines, so that a pass across them has
  /// aligned loads. For a pass that takes whole planes as rows, those do instead.
  Region take(Scratch& scratch, data_type type, data_type labels, const Index& size,
              bool has_planes_as_rows = false) const {
    Index strides{};
    int64_t stride = 1;
    for (const int axis : fastest_first(schedule_.order)) {
      strides[axis] = stride;
      stride *= size[axis];
      if (axis == (is_flat_ || has_planes_as_rows ? kHeight : kWidth) && stride * size_of(type) > 128)
        stride = round_up(stride, 64 / size_of(type));
    }
    const auto buffer = [&](data_type of) -> View {
      if (of == data_type::undef) return {nullptr, of, strides};
      return {scratch.take_bytes(stride * size_of(of) + 2 * slack_) + slack_, of, strides};
    };
    return {buffer(type), buffer(labels), size};
  }

  Problem problem_;
  Schedule schedule_;
  Isa isa_;
  Index source_size_, size_, tile_{}, piece_{}, tiles_{};
  /// The order of the tiles, fastest axis first.
  std::array<int, kAxes> order_{};
  /// Without scratch buffers, tiles serve only to divide the work, so a job merges its consecutive tiles
  /// along this axis.
  std::optional<int> joined_axis_;
  /// The number of tiles in a job, or 0 to choose it by the thread count.
  int64_t fixed_run_ = 0;
  std::array<FixedPointFormat, 3> formats_{};
  /// For tensors in cache, or too large to be there.
  Prefetches prefetches_;
  Probed probed_;
  std::array<std::optional<Pieces>, 3> pieces_;
  std::optional<Picker> picker_;
  /// Room at both ends of a buffer, for kernels that read past them.
  int64_t slack_ = 0;
  bool is_flat_ = false;
  double cycles_ = 0;
};

}  // namespace

std::unique_ptr<Operation> make_operation(Problem problem, const Plan& plan) {
  return std::make_unique<TiledOperation>(std::move(problem), plan);
}

}  // namespace stridewise::impl::window
