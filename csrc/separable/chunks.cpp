#include "separable/chunks.hpp"

#include <algorithm>
#include <cmath>

#include "separable/kernels/fold.hpp"

namespace stridewise::impl::separable {

ChunkShape best_chunk_shape(const Table& table, int64_t inner, int64_t taps, int64_t lanes) {
  const double ratio =
      static_cast<double>(table.reach({0, table.outputs()}).size) / static_cast<double>(table.outputs());
  const auto row = static_cast<double>(table.outputs() * inner);
  ChunkShape best{lanes, 1, 1, HUGE_VAL};
  for (int vectors = 1; vectors <= 2; ++vectors) {
    for (int64_t per_window = std::max<int64_t>(taps, 1);; per_window = ceil_div(per_window, 2)) {
      const int64_t room = vectors * lanes - (per_window - 1) * table.step * inner;
      if (room > 0) {
        const auto pixel = static_cast<double>(std::min(inner, room));
        const double fit = pixel + std::floor((static_cast<double>(room) / pixel - 1) / ratio) * pixel;
        const double chunks = std::ceil(row / std::min(fit, static_cast<double>(lanes)));
        // Cycles on Zen 4: an unaligned load, a permute (three steps for two AVX2 vectors) and a store.
        const double permute = vectors == 2 && lanes < 16 ? 2.5 : 1.5;
        const bool quick = per_window >= taps && taps <= kMostQuickChunkTaps;
        const double cycles = static_cast<double>(ceil_div(taps, per_window) * vectors) * 1.5 +
                              static_cast<double>(taps) * (quick ? permute : permute + 0.5) + (quick ? 3 : 6);
        const double cost = chunks * cycles / row;
        if (cost < best.cost) best = {lanes, vectors, static_cast<int>(per_window), cost};
      }
      if (per_window == 1) break;
    }
  }
  return best;
}

Chunks::Chunks(const Table& table, int64_t inner, int64_t job_pixels, const ChunkShape& shape)
    : shape_(shape), inner_(inner), job_pixels_(job_pixels) {
  const int64_t lanes = shape.lanes;
  const int64_t room = shape.window_vectors * lanes - (shape.taps_per_window - 1) * table.step * inner;
  const size_t expected = table.outputs() * inner / lanes + 2;
  chunks_.reserve(expected);
  index_.reserve(expected * lanes);
  taps_.reserve(expected * lanes);
  for (int64_t pixel = 0, element = 0; pixel < table.outputs();) {
    if (element == 0 && pixel % job_pixels == 0) job_starts_.push_back(static_cast<int64_t>(chunks_.size()));
    const int64_t job_end = std::min(table.outputs(), (pixel / job_pixels + 1) * job_pixels);
    Chunk chunk{pixel * inner + element, 0, 0, 0};
    std::array<int64_t, 16> offsets{};
    std::array<int32_t, 16> index{}, taps{};
    int64_t low = INT64_MAX, high = 0;
    for (; chunk.length < lanes && pixel < job_end; ++chunk.length) {
      if (const int32_t count = table.count[pixel]; count > 0) {
        const int64_t offset = table.first[pixel] * inner + element;
        if (std::max(high, offset) - std::min(low, offset) >= room) break;
        low = std::min(low, offset);
        high = std::max(high, offset);
        offsets[chunk.length] = offset;
        taps[chunk.length] = count;
        chunk.taps = std::max(chunk.taps, count);
      }
      if (++element == inner) element = 0, ++pixel;
    }
    if (chunk.taps > 0) chunk.src = low;
    for (int64_t lane = 0; lane < chunk.length; ++lane) {
      index[lane] = taps[lane] > 0 ? static_cast<int32_t>(offsets[lane] - low) : 0;
    }
    chunks_.push_back(chunk);
    index_.insert(index_.end(), index.begin(), index.begin() + lanes);
    taps_.insert(taps_.end(), taps.begin(), taps.begin() + lanes);
  }
  job_starts_.push_back(static_cast<int64_t>(chunks_.size()));
}

ChunkRun Chunks::run(Range inputs, Range outputs) const {
  const int64_t job = outputs.begin / job_pixels_, first = job_starts_[job];
  return {.chunks = &chunks_[first],
          .count = job_starts_[job + 1] - first,
          .index = &index_[first * shape_.lanes],
          .taps = &taps_[first * shape_.lanes],
          .src_begin = inputs.begin * inner_,
          .src_end = (inputs.begin + inputs.size) * inner_,
          .dst_begin = outputs.begin * inner_,
          .dst_end = (outputs.begin + outputs.size) * inner_,
          .window_vectors = shape_.window_vectors,
          .taps_per_window = shape_.taps_per_window};
}

}  // namespace stridewise::impl::separable
