// Up to 4 x 4 weighted taps, or 2 x 2 x 2, on pixels of up to four channels, as in resizing without
// antialiasing. It reads only what lies around its taps.
//
// A row's lines are blended as they are loaded. Where a picture's rows share most of their lines, each is
// instead filtered once, into scratch, just before the first row that needs it. Memory is then read and
// written at once, and all else stays in L1.
#include "window/kernels/loops.hpp"
#include "window/kernels/sample_row.hpp"

namespace stridewise::impl::window {
namespace {

#if defined(__AVX2__)

/// A row of results, from `Lines` filtered lines.
template <class T, class Out, int Lines>
[[gnu::noinline]] void blend(const PassArgs& args, const T* const* filtered, const T* line_weights,
                             int64_t weight_step, Out* dst) {
  constexpr int kStep = kLanes<T>, kCacheLine = 64 / sizeof(Out);
  const int64_t length = args.taps.outputs * args.length, ahead = args.prefetch.dst;
  const Clamp limits = args.clamp;
  const T* lines[Lines];
  Vec<T> weights[Lines];
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    lines[l] = filtered[l];
    weights[l] = splat(line_weights[l * weight_step]);
  }
  const auto sum_at = [&](int64_t i, auto part) SW_LAMBDA {
    Vec<T> sum[] = {load(lines[0] + i, part) * weights[0]};
    SW_UNROLL for (int l = 1; l < Lines; ++l) sum[0] = fma(load(lines[l] + i, part), weights[l], sum[0]);
    clamp_all<Sum<T, T, Out>>(limits, sum);
    return sum[0];
  };
  const auto store_few = [&](int64_t begin, int64_t end) SW_LAMBDA {
    for_each_vector<kStep>(end - begin, [&](int64_t i, auto part) SW_LAMBDA {
      store_as<T>(dst + begin + i, sum_at(begin + i, part), part);
    });
  };
  int64_t i = 0;
  if constexpr (std::is_same_v<T, Out>) {
    if (const auto skipped = -reinterpret_cast<uintptr_t>(dst) % 64;
        args.prefetch.streams && skipped % sizeof(T) == 0) {
      store_few(0, i = min(static_cast<int64_t>(skipped / sizeof(T)), length));
      for (; i + kCacheLine <= length; i += kCacheLine) {
        SW_UNROLL for (int v = 0; v < kCacheLine; v += kStep)
            stream(reinterpret_cast<float*>(dst + i + v), bits_as<Floats>(sum_at(i + v, Whole{})));
      }
    }
  }
  for (; i + kCacheLine <= length; i += kCacheLine) {
    SW_UNROLL for (int v = 0; v < kCacheLine; v += kStep)
        store_as<T>(dst + i + v, sum_at(i + v, Whole{}), Whole{});
    if (ahead != 0) [[unlikely]]
      prefetch_past<1>(dst + i, ahead);
  }
  store_few(i, length);
}

/// Only the size of `In` matters here.
template <class In, class T, class Out>
[[gnu::noinline]] void sample_planes(const PassArgs& args, data_type reads) {
  using R = Sum<In, T, Out>;
  const SampleRows filter = avx2::sample_rows.find(reads, args.length, args.chunks.taps);
  const Taps &layers = args.layers, &lines = args.lines;
  const int64_t layer_count = *layers.count;
  const T* const layer_weights = static_cast<const T*>(layers.weights) + *layers.weights_at;
  const int64_t length = args.taps.outputs * args.length, last_slot = lines.most <= 2 ? 1 : 3;
  const In* kept[kMostUnrolledTaps] = {};
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      Out* const dst = target_of<R>(args, plane) + y * lines.dst_stride;
      const int64_t first = lines.first[y], count = lines.count[y];
      const int64_t ahead = source_ahead<R>(args, y) / int64_t{sizeof(In)};
      const In* const src = source_of<R>(args, plane, lines) + first * lines.src_stride;
      const T* const weights = static_cast<const T*>(lines.weights) + lines.weights_at[y];
      if (count == 0 || layer_count == 0) {
        clear_row<R>(dst, length, {.dst = args.prefetch.dst});
      } else if (layer_count > 1 || *layer_weights != 1) {
        // Of a volume: each layer makes a row, from all its lines or from its only one.
        const T* rows[2];
        T row_weights[2];
        for (int64_t l = 0; l < layer_count; ++l) {
          T* const row = static_cast<T*>(args.scratch) + l * sampled_line_pitch(length);
          (count == 1 ? filter.of_one_line : filter.of_all_lines)(args, src + l * layers.tap_stride, weights,
                                                                  row, ahead);
          rows[l] = row, kept[l] = nullptr;
          row_weights[l] = layer_weights[l * layers.weight_step] * (count == 1 ? *weights : 1);
        }
        (layer_count == 1 ? blend<T, Out, 1> : blend<T, Out, 2>)(args, rows, row_weights, 1, dst);
      } else if (count == args.chunks.sample.blended_lines || (lines.most == 1 && *weights == 1)) {
        static constexpr T kOne = 1;
        const bool is_final = std::is_same_v<T, Out> && !args.clamp.applies && !args.prefetch.streams;
        T* const row = is_final ? reinterpret_cast<T*>(dst) : static_cast<T*>(args.scratch);
        (count == 1 ? filter.of_one_line : filter.of_all_lines)(args, src, weights, row, ahead);
        if (is_final) continue;
        kept[0] = nullptr;  // The row has taken its place.
        blend<T, Out, 1>(args, &row, &kOne, 0, dst);
      } else {
        const T* filtered[kMostUnrolledTaps];
        for (int64_t l = 0; l < count; ++l) {
          const int64_t slot = (first + l) & last_slot;
          T* const row = static_cast<T*>(args.scratch) + slot * sampled_line_pitch(length);
          const In* const line = src + l * lines.tap_stride;
          if (kept[slot] != line) filter.of_one_line(args, line, weights, row, ahead);
          kept[slot] = line;
          filtered[l] = row;
        }
        with_constant<kMostUnrolledTaps>(count, [&](auto known) SW_LAMBDA {
          blend<T, Out, known>(args, filtered, weights, lines.weight_step, dst);
        });
      }
    }
  }
}

template <class In, class T, class Out>
void sample(const PassArgs& args) {
  sample_planes<IntegerOf<In>, T, Out>(args, kTypeOf<In>);
}

KernelFunction find(const Signature& s) {
  if (s.reduction != Reduction::sum) return nullptr;
  return among<float, double, uint16_t, int16_t, Half, BFloat>(s.reads, [&]<class In>(In) -> KernelFunction {
    using T = std::conditional_t<sizeof(In) == 8, double, float>;
    if (s.lanes != kTypeOf<T>) return nullptr;
    return s.writes == s.lanes ? sample<In, T, T> : s.writes == s.reads ? sample<In, T, In> : nullptr;
  });
}

#else

KernelFunction find(const Signature& /*signature*/) { return nullptr; }

#endif

}  // namespace

constinit const KernelFinder SW_ISA::sample_kernels{find};

}  // namespace stridewise::impl::window
