#include "resampling/kernels/pick.hpp"

#include "separable/kernels/window.hpp"

namespace stridewise::impl::resampling {
namespace {

using namespace simd;
using separable::Chunk;
using separable::ChunkRun;

/// Calls body(dst, src) for each row. With `row_bytes`, a row that repeats the one before is copied from it.
template <class T, class Body>
SW_INLINE void for_each_row(const Pick& pick, int64_t row_bytes, Body&& body) {
  for (int64_t plane = 0; plane < pick.planes; ++plane) {
    auto* dst = reinterpret_cast<uint8_t*>(pick.dst + plane * pick.dst_plane);
    const std::byte* src = pick.src + plane * pick.src_plane;
    for (const RowPair* row = pick.rows; row < pick.rows + pick.row_count; ++row) {
      if (row_bytes > 0 && row != pick.rows && row->src == row[-1].src) {
        copy_bytes(dst + row->dst, dst + row[-1].dst, row_bytes);
      } else {
        body(reinterpret_cast<T*>(dst + row->dst), reinterpret_cast<const T*>(src + row->src));
      }
    }
  }
}

void pixels(const Pick& given) {
  const Pick pick = given;
  for_each_row<uint8_t>(pick, 0, [&](uint8_t* dst, const uint8_t* src) SW_LAMBDA {
    for (int64_t o = 0; o < pick.outputs; ++o) {
      copy_bytes(dst + o * pick.dst_pixel, src + (pick.first[o] - pick.origin) * pick.src_pixel,
                 pick.pixel_bytes);
    }
  });
}

/// How many chunks can load `loaded` elements and store `stored` without passing the end of a row.
int64_t whole_chunks(const ChunkRun& run, int loaded, int stored) {
  int64_t count = 0;
  while (count < run.count && run.chunks[count].src + loaded <= run.src_end &&
         run.chunks[count].dst + stored <= run.dst_end)
    ++count;
  return count;
}

/// Writes one row, or two that lie `twin` words apart.
template <int Vectors, bool Twice, bool Prefetches>
SW_INLINE void pick_words(const ChunkRun& run, int64_t whole, float* dst, int64_t twin, const float* src) {
  const auto pick = [&](int64_t c, int64_t valid, auto part) SW_LAMBDA {
    Window<float, Vectors> window;
    window.fill(src + run.chunks[c].src, valid);
    const Floats value = window[load(run.index + c * kLanes<float>)];
    float* to = dst + run.chunks[c].dst;
    SW_UNROLL for (int copy = 0; copy < (Twice ? 2 : 1); ++copy, to += twin) {
      if (Prefetches) prefetch(to + 1024);
      store(to, value, part);
    }
  };
  _Pragma("GCC unroll 2") for (int64_t c = 0; c < whole; ++c) pick(c, INT32_MAX, Whole{});
  for (int64_t c = whole; c < run.count; ++c)
    pick(c, run.src_end - run.chunks[c].src, first_lanes(run.chunks[c].length));
}

template <int Vectors, bool Prefetches>
void word_rows(const Pick& given) {
  const Pick pick = given;
  const int64_t whole = whole_chunks(pick.run, Vectors * kLanes<float>, kLanes<float>);
  for (int64_t plane = 0; plane < pick.planes; ++plane) {
    for (const RowPair *row = pick.rows, *end = row + pick.row_count; row < end; ++row) {
      auto* dst = reinterpret_cast<float*>(pick.dst + plane * pick.dst_plane + row->dst) - pick.run.dst_begin;
      const auto* src =
          reinterpret_cast<const float*>(pick.src + plane * pick.src_plane + row->src) - pick.run.src_begin;
      if (row + 1 < end && row[1].src == row->src) {
        pick_words<Vectors, true, Prefetches>(pick.run, whole, dst, (row[1].dst - row->dst) / 4, src);
        ++row;
      } else {
        pick_words<Vectors, false, Prefetches>(pick.run, whole, dst, 0, src);
      }
    }
  }
}

void words(const Pick& pick) {
  with_constant<2>(pick.run.window_vectors, [&](auto vectors) SW_LAMBDA {
    (pick.writes_far ? word_rows<vectors, true> : word_rows<vectors, false>)(pick);
  });
}

void bytes(const Pick& pick) {
  const ChunkRun run = pick.run;
  const uint8_t* const index = pick.byte_index;
  const int64_t whole = whole_chunks(run, 16, 16);
  for_each_row<uint8_t>(pick, run.dst_end - run.dst_begin, [&](uint8_t* dst, const uint8_t* src) SW_LAMBDA {
    _Pragma("GCC unroll 2") for (int64_t c = 0; c < whole; ++c) {
      const auto window = load<uint8_t, 16>(src + run.chunks[c].src - run.src_begin);
      store(dst + run.chunks[c].dst - run.dst_begin,
            permute_bytes(window, load<uint8_t, 16>(index + c * 16)));
    }
    for (int64_t c = whole; c < run.count; ++c) {
      const Chunk chunk = run.chunks[c];
      const Vec<uint8_t> window =
          load(src + chunk.src - run.src_begin, lanes_of<uint8_t>(min<int64_t>(run.src_end - chunk.src, 16)));
      const auto value = permute_bytes(load<uint8_t, 16>(reinterpret_cast<const uint8_t*>(&window)),
                                       load<uint8_t, 16>(index + c * 16));
      Vec<uint8_t> padded{};
      store(&padded, value);
      store(dst + chunk.dst - run.dst_begin, padded, first_lanes(chunk.length));
    }
  });
}

}  // namespace

constinit const PickKernels SW_ISA::pick_kernels{pixels, words, bytes};

}  // namespace stridewise::impl::resampling
