// Long means of bytes at a stride of 1. Lanes are neighbouring elements of a row, widened to 32 bits. A first
// loop writes their prefix sums to scratch, and a second takes each window as the difference of two. Integer
// sums are exact, so that holds even if they wrap around.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// Each vector's prefix sum depends on the one before, so `Count` rows are interleaved to hide the latency.
template <class In, int Count>
[[gnu::noinline]] void scan_planes(const PassArgs& given, const PlaneGroups groups) {
  using R = Sum<In, float, uint8_t, false>;
  using Words = Vec<uint32_t>;
  const PassArgs args = given;
  const Chunks& chunks = args.chunks;
  const R reducer(args);
  const auto step = static_cast<int32_t>(chunks.tap_stride);
  // The sum before the first output's window is at 0, and the source starts at `before`.
  const int64_t before = step - chunks.list[0].src, window = chunks.taps * step;
  const int64_t lead = (before + R::kStep - 1) / R::kStep * R::kStep,
                end = chunks.count * R::kStep + window - before;
  auto* const sums = static_cast<uint32_t*>(args.scratch) + lead;
  const int64_t pitch = lead + (end / R::kStep + 1) * R::kStep;
  const Ints lane = lane_numbers<int32_t>(), carried = lane % step + (R::kStep - step);
  for (int64_t i = -lead; i < 0; i += R::kStep) {
    SW_UNROLL for (int p = 0; p < Count; ++p) store(sums + p * pitch + i, Words{});
  }
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    const In* const src = source_of<R>(args, plane, args.lines);
    Words last[Count];
    SW_UNROLL for (Words& sum : last) sum = Words{};
    for (int64_t i = 0; i < end; i += R::kStep) {
      Words x[Count];
      with_lanes<float>(lanes_of<float>(chunks.src_length - i), [&](auto part) SW_LAMBDA {
        in_planes<Count>(src + i, args.planes.src_stride * groups.apart, [&](int p, auto from) SW_LAMBDA {
          x[p] = bits_as<Words>(load_widened(from, part));
        });
      });
      for (int32_t apart = step; apart < R::kStep; apart *= 2) {
        SW_UNROLL for (Words& sum : x) sum += lane >= apart ? permute(sum, lane - apart) : Words{};
      }
      SW_UNROLL for (int p = 0; p < Count; ++p)
          store(sums + p * pitch + i, last[p] = x[p] + permute(last[p], carried));
    }
    const AlongWriter<R, Count> write(args, plane, groups.apart, 0);
    for (int64_t c = 0; c < chunks.count; ++c) {
      Floats results[Count];
      in_planes<Count>(sums + c * R::kStep - before, pitch, [&](int p, auto from) SW_LAMBDA {
        results[p] = to_floats(bits_as<Ints>(load(from + window) - load(from)));
      });
      write.chunk(reducer, results, chunks, c);
    }
  }
}

template <class In>
void scan(const PassArgs& args) {
  in_groups<kMostPlanes>(
      args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA { scan_planes<In, count>(args, groups); });
}

KernelFunction find(const Signature& s) {
  if (s.reduction != Reduction::sum || s.lanes != data_type::f32 || s.writes != data_type::u8) return nullptr;
  return among<uint8_t, uint16_t>(s.reads, []<class T>(T) { return scan<T>; });
}

}  // namespace

constinit const KernelFinder SW_ISA::scan_kernels{find};

}  // namespace stridewise::impl::window
