#include "pooling/kernels/places.hpp"

#include "separable/kernels/window.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace simd;
using separable::Chunk;
using separable::ChunkRun;

/// Elements by which prefetches lead the stores.
constexpr int kAhead = 512;

template <class T>
using LabelOf = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;

/// The first maximum so far, or the last NaN, and its label.
template <class T>
struct Best {
  Vec<T> value;
  Vec<LabelOf<T>> label;

  SW_INLINE void start(Vec<LabelOf<T>> first_label) {
    value = splat<T>(-__builtin_inf());
    label = first_label;
  }

  SW_INLINE void offer(Vec<T> x, Vec<LabelOf<T>> place) {
    const auto wins = (x > value) | (x != x);
    label = wins ? place : label;
    value = wins ? x : value;
  }
};

template <class Body>
SW_INLINE void for_each_row(const Places& places, Body&& body) {
  for (int64_t plane = 0; plane < places.planes; ++plane) {
    for (int64_t row = 0; row < places.row_count; ++row) body(plane, places.rows[row]);
  }
}

template <class T>
void record_wide(const Places& given) {
  using Label = LabelOf<T>;
  const Places p = given;
  for_each_row(p, [&](int64_t plane, const LabelledRow row) SW_LAMBDA {
    for (int64_t o = 0; o < p.outputs; ++o) {
      const T* src =
          static_cast<const T*>(p.src) + plane * p.src_plane + (p.first[o] - p.origin) * p.src_pixel;
      T* dst = static_cast<T*>(p.dst) + plane * p.dst_plane + row.offset + o * p.dst_pixel;
      Label* labels =
          static_cast<Label*>(p.labels) + plane * p.labels_plane + row.labels_offset + o * p.labels_pixel;
      const int taps = p.count[o];
      const Label first_label = p.first_label[o];
      for_each_group<kLanes<T>>(p.inner, [&](int64_t x, auto vectors, auto last) SW_LAMBDA {
        Best<T> best[vectors];
        SW_UNROLL for (Best<T>& each : best) each.start(splat<Label>(row.lines->label + first_label));
        for (const LabelledLine* line = row.lines; line < row.lines + row.line_count; ++line) {
          const T* from = src + line->offset + x;
          for (int tap = 0; tap < taps; ++tap, from += p.tap_step * p.src_pixel) {
            const Vec<Label> label = splat<Label>(line->label + first_label + tap * p.label_step);
            in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
              best[v].offer(load(from + v * kLanes<T>, part), label);
            });
          }
        }
        in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
          store(dst + x + v * kLanes<T>, best[v].value, part);
          store(labels + x + v * kLanes<T>, best[v].label, part);
        });
      });
    }
  });
}

/// Calls body(vectors, planes, first plane, row), taking several planes at once to share the tables' loads.
template <class Body>
SW_INLINE void for_each_chunked_row(const Places& places, Body&& body) {
  with_constant<2>(places.run.window_vectors, [&](auto vectors) SW_LAMBDA {
    int64_t plane = 0;
    const auto take = [&](auto planes) SW_LAMBDA {
      for (; plane + planes <= places.planes; plane += planes) {
        for (int64_t row = 0; row < places.row_count; ++row) body(vectors, planes, plane, places.rows[row]);
      }
    };
    take(std::integral_constant<int, kPlanesAtOnce>{});
    take(std::integral_constant<int, 1>{});
  });
}

void record_chunked(const Places& given) {
  constexpr int kStep = kLanes<float>;
  const Places p = given;
  const ChunkRun& run = p.run;
  for_each_chunked_row(p, [&](auto vectors, auto planes, int64_t plane, const LabelledRow row) SW_LAMBDA {
    const float* src = static_cast<const float*>(p.src) + plane * p.src_plane;
    float* dst = static_cast<float*>(p.dst) + plane * p.dst_plane + row.offset;
    int32_t* labels = static_cast<int32_t*>(p.labels) + plane * p.labels_plane + row.labels_offset;
    for (int64_t c = 0; c < run.count; ++c) {
      const Chunk chunk = run.chunks[c];
      const Ints index = load(run.index + c * kStep), taps = load(run.taps + c * kStep);
      const Ints first_label = load(p.first_label + c * kStep);
      Best<float> best[planes];
      SW_UNROLL for (Best<float>& each : best) each.start(first_label + row.lines->label);
      for (const LabelledLine* line = row.lines; line < row.lines + row.line_count; ++line) {
        for (int tap = 0; tap < chunk.taps; ++tap) {
          const int64_t at = chunk.src + tap * p.tap_step * p.inner;
          const Ints label = first_label + (line->label + tap * p.label_step);
          Window<float, vectors> windows[planes];
          fill_all(windows, src + line->offset + at - run.src_begin, p.src_plane, run.src_end - at);
          SW_UNROLL for (int i = 0; i < planes.value; ++i) {
            best[i].offer(taps > tap ? windows[i][index] : splat(-__builtin_inff()), label);
          }
        }
      }
      with_stored_lanes(run, chunk, [&](auto part) SW_LAMBDA {
        SW_UNROLL for (int i = 0; i < planes.value; ++i) {
          store(dst + i * p.dst_plane + chunk.dst - run.dst_begin, best[i].value, part);
          store(labels + i * p.labels_plane + chunk.dst - run.dst_begin, best[i].label, part);
        }
      });
    }
  });
}

// Backward, each input gathers from the windows that cover it. Labels are only compared, so any will do.
template <class T, class Stored>
void return_wide(const Places& given) {
  using Label = LabelOf<T>;
  const Places p = given;
  for_each_row(p, [&](int64_t plane, const LabelledRow row) SW_LAMBDA {
    for (int64_t o = 0; o < p.outputs; ++o) {
      const int64_t pixel = p.first[o] - p.origin;
      const T* src = static_cast<const T*>(p.src) + plane * p.src_plane + pixel * p.src_pixel;
      const Stored* labels =
          static_cast<const Stored*>(p.labels) + plane * p.labels_plane + pixel * p.labels_pixel;
      T* dst = static_cast<T*>(p.dst) + plane * p.dst_plane + row.offset + o * p.dst_pixel;
      const int taps = p.count[o];
      const Label first_label = p.first_label[o];
      for_each_group<kLanes<T>>(p.inner, [&](int64_t x, auto vectors, auto last) SW_LAMBDA {
        Vec<T> sums[vectors] = {};
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) prefetch(dst + x + v * kLanes<T> + kAhead);
        for (const LabelledLine* line = row.lines; line < row.lines + row.line_count; ++line) {
          const T* from = src + line->offset + x;
          const Stored* recorded = labels + line->labels_offset + x;
          for (int tap = 0; tap < taps;
               ++tap, from += p.tap_step * p.src_pixel, recorded += p.tap_step * p.labels_pixel) {
            const Vec<Label> label = splat<Label>(line->label + first_label + tap * p.label_step);
            in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
              const Vec<T> sum = sums[v] + load(from + v * kLanes<T>, part);
              sums[v] = load_as<Label>(recorded + v * kLanes<T>, part) == label ? sum : sums[v];
            });
          }
        }
        in_group<vectors>(last,
                          [&](int v, auto part) SW_LAMBDA { store(dst + x + v * kLanes<T>, sums[v], part); });
      });
    }
  });
}

template <class Stored>
void return_chunked(const Places& given) {
  constexpr int kStep = kLanes<float>;
  const Places p = given;
  const ChunkRun& run = p.run;
  for_each_chunked_row(p, [&](auto vectors, auto planes, int64_t plane, const LabelledRow row) SW_LAMBDA {
    const float* src = static_cast<const float*>(p.src) + plane * p.src_plane;
    const Stored* labels = static_cast<const Stored*>(p.labels) + plane * p.labels_plane;
    float* dst = static_cast<float*>(p.dst) + plane * p.dst_plane + row.offset;
    for (int64_t c = 0; c < run.count; ++c) {
      const Chunk chunk = run.chunks[c];
      const Ints index = load(run.index + c * kStep), taps = load(run.taps + c * kStep);
      Ints label = load(p.first_label + c * kStep);
      Floats sums[planes] = {};
      SW_UNROLL for (int i = 0; i < planes.value; ++i)
          prefetch(dst + i * p.dst_plane + chunk.dst - run.dst_begin + kAhead);
      for (int tap = 0; tap < chunk.taps; ++tap, label += p.label_step) {
        const int64_t at = chunk.src + tap * p.tap_step * p.inner;
        for (const LabelledLine* line = row.lines; line < row.lines + row.line_count; ++line) {
          Window<float, vectors> values[planes];
          Window<int32_t, vectors> recorded[planes];
          fill_all(values, src + line->offset + at - run.src_begin, p.src_plane, run.src_end - at);
          fill_all(recorded, labels + line->labels_offset + at - run.src_begin, p.labels_plane,
                   run.src_end - at);
          const Ints wanted = label + line->label;
          SW_UNROLL for (int i = 0; i < planes.value; ++i) {
            const Floats sum = taps > tap ? sums[i] + values[i][index] : sums[i];
            sums[i] = recorded[i][index] == wanted ? sum : sums[i];
          }
        }
      }
      with_stored_lanes(run, chunk, [&](auto part) SW_LAMBDA {
        SW_UNROLL for (int i = 0; i < planes.value; ++i)
            store(dst + i * p.dst_plane + chunk.dst - run.dst_begin, sums[i], part);
      });
    }
  });
}

PlaceKernels::Kernel find(bool backward, bool chunked, data_type labels) {
  if (labels == data_type::s64) return backward ? return_wide<double, int64_t> : record_wide<double>;
  if (!backward) return chunked ? record_chunked : record_wide<float>;
  if (labels == data_type::u8) return chunked ? return_chunked<uint8_t> : return_wide<float, uint8_t>;
  return chunked ? return_chunked<int32_t> : return_wide<float, int32_t>;
}

}  // namespace

constinit const PlaceKernels SW_ISA::place_kernels{find};

}  // namespace stridewise::impl::pooling
