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

void words(const Pick& pick) {
  const ChunkRun run = pick.run;
  with_constant<2>(run.window_vectors, [&](auto vectors) SW_LAMBDA {
    for_each_row<float>(pick, 0, [&](float* dst, const float* src) SW_LAMBDA {
      for (int64_t c = 0; c < run.count; ++c) {
        const Chunk chunk = run.chunks[c];
        Window<float, vectors> window;
        window.fill(src + chunk.src - run.src_begin, run.src_end - chunk.src);
        prefetch(dst + chunk.dst - run.dst_begin + 1024);
        const Floats value = window[load(run.index + c * kLanes<float>)];
        with_stored_lanes(run, chunk,
                          [&](auto part) SW_LAMBDA { store(dst + chunk.dst - run.dst_begin, value, part); });
      }
    });
  });
}

void bytes(const Pick& pick) {
  const ChunkRun run = pick.run;
  const uint8_t* const index = pick.byte_index;
  // Only the last few chunks come within 16 bytes of either end.
  int64_t whole = run.count;
  while (whole > 0 &&
         (run.chunks[whole - 1].src + 32 > run.src_end || run.chunks[whole - 1].dst + 16 > run.dst_end)) {
    --whole;
  }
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
