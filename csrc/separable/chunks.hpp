// Cutting a dense row of narrow pixels into chunks, so that permutes can stand in for gathers.
#pragma once

#include "base/aligned.hpp"
#include "separable/kernels/chunk.hpp"
#include "separable/table.hpp"

namespace stridewise::impl::separable {

struct ChunkShape {
  int64_t lanes = 0;
  int window_vectors = 1;
  int taps_per_window = 1;
  /// Estimated cycles per output element.
  double cost = 0;
};

/// The cheapest windows for `taps` taps, when `inner` elements make a pixel.
ChunkShape best_chunk_shape(const Table& table, int64_t inner, int64_t taps, int64_t lanes);

class Chunks {
 public:
  Chunks() = default;
  /// No chunk crosses a multiple of `job_pixels`.
  Chunks(const Table& table, int64_t inner, int64_t job_pixels, const ChunkShape& shape);

  /// A job's chunks, and the number of the first.
  [[nodiscard]] ChunkRun run(Range inputs, Range outputs) const;
  [[nodiscard]] int64_t first_of(Range outputs) const { return job_starts_[outputs.begin / job_pixels_]; }

  /// `rows` vectors for each chunk. fill(lane, pixel) sets a lane's values, which lie a vector apart.
  template <class T, class Fill>
  [[nodiscard]] AlignedVector<T> spread(int64_t rows, T initial, const Fill& fill) const {
    AlignedVector<T> result(chunks_.size() * rows * shape_.lanes, initial);
    int64_t pixel = 0, element = 0;
    for (size_t c = 0; c < chunks_.size(); ++c) {
      for (int64_t lane = 0; lane < chunks_[c].length; ++lane) {
        fill(&result[c * rows * shape_.lanes + lane], pixel);
        if (++element == inner_) element = 0, ++pixel;
      }
    }
    return result;
  }

  [[nodiscard]] const AlignedVector<int32_t>& index() const { return index_; }

 private:
  ChunkShape shape_;
  int64_t inner_ = 1;
  int64_t job_pixels_ = 1;
  std::vector<Chunk> chunks_;
  std::vector<int64_t> job_starts_;
  AlignedVector<int32_t> index_, taps_;
};

}  // namespace stridewise::impl::separable
