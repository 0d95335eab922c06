// Window kernels whose lanes lie along the row that they filter: planes, and pixels of a few channels.
// Lanes differ in their taps, so the tables are vectors. Edges were turned into masks beforehand, and several
// planes are in flight to share the loads of the tables.
#include "window/kernels/dot.hpp"
#include "window/kernels/permute.hpp"
#include "window/kernels/shift.hpp"
#include "window/kernels/shuffle.hpp"

namespace stridewise::impl::window {
namespace {

/// Runs a fixed-point kernel on a few rows at a time, whose pixels were paired up in scratch.
template <class In, class Out, KernelFunction Kernel>
void on_pairs(const PassArgs& given) {
  const PixelPairer pair_up(static_cast<int32_t>(given.length));
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const rows = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = rows;
  args.planes.src_stride = pitch / 2;
  args.prefetch.src = 0;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    // A whole group is quicker than a few lone rows, so the last repeats some.
    args.planes.count = min<int64_t>(given.planes.count, kPlanesAtOnce);
    plane = min(plane, given.planes.count - args.planes.count);
    args.planes.dst = static_cast<Out*>(given.planes.dst) + plane * given.planes.dst_stride;
    for (int64_t p = 0; p < args.planes.count; ++p) {
      pair_up(rows + p * pitch,
              static_cast<const In*>(given.planes.src) + (plane + p) * given.planes.src_stride, length,
              given.prefetch.src);
    }
    Kernel(args);
  }
}

template <class In, class Out, int Count, bool Vnni>
KernelFunction in_fixed_point(KernelId kernel) {
  using R = FixedSumAlong<Out, Count, Vnni>;

  if (kernel == KernelId::permute1) return on_pairs<In, Out, permute_rows<R, 1>>;
  if (kernel == KernelId::permute2) return on_pairs<In, Out, permute_rows<R, 2>>;
  return kernel == KernelId::dot ? on_pairs<In, Out, dot<R>> : nullptr;
}

template <class R>
KernelFunction permuting(KernelId kernel) {
  return kernel == KernelId::permute1   ? permute_rows<R, 1>
         : kernel == KernelId::permute2 ? permute_rows<R, 2>
                                        : nullptr;
}

template <class R>
KernelFunction shifting(KernelId kernel) {
  return kernel == KernelId::shift || kernel == KernelId::flat ? shift<R>
         : kernel == KernelId::ladder                          ? ladder<R>
                                                               : nullptr;
}

template <class R>
KernelFunction any_of(KernelId kernel) {
  if (kernel == KernelId::dot) return dot<R>;
  return permuting<R>(kernel) ? permuting<R>(kernel) : shifting<R>(kernel);
}

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::fixed_sum) {
    return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
      return among<uint8_t, int8_t, int16_t>(
          s.reads, [&]<class In>(In) { return in_fixed_point<In, Out, digits, vnni>(s.kernel); });
    });
  }
  if (s.writes != s.lanes) return nullptr;
  if (s.reads != s.lanes) {
    // A window may be a whole tensor, which is too large to convert first.
    if (s.kernel != KernelId::dot) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t, Half, BFloat, float>(
        s.reads, [&]<class In>(In) -> KernelFunction {
          if (s.reduction == Reduction::sum && s.lanes == data_type::f64) return dot<Sum<In, double, double>>;
          if constexpr (!std::is_same_v<In, float>) {
            if (s.reduction == Reduction::sum) return dot<Sum<In, float, float>>;
            if (s.reduction == Reduction::max && s.lanes == data_type::f32) return dot<Max<In, float, float>>;
          }
          return nullptr;
        });
  }
  if (size_of(s.lanes) < 4) {
    if (s.reduction != Reduction::max && s.kernel != KernelId::shuffle) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t>(s.lanes, [&]<class T>(T) {
      return s.kernel == KernelId::shuffle ? shuffle_bytes<T> : shifting<Max<T, T, T>>(s.kernel);
    });
  }
  return among<float, double>(s.lanes, [&]<class T>(T) -> KernelFunction {
    switch (s.reduction) {
      case Reduction::sum:
        if constexpr (sizeof(T) == 8) return any_of<Sum<T, T, T>>(s.kernel);
        return with_float_sum(s, [&]<class R>(std::type_identity<R>) { return any_of<R>(s.kernel); });
      case Reduction::max: return any_of<Max<T, T, T>>(s.kernel);
      case Reduction::copy: return permuting<Copy<T>>(s.kernel);
      case Reduction::argmax:
        return s.kernel == KernelId::dot ? dot<ArgMax<T, void>> : permuting<ArgMax<T, void>>(s.kernel);
      default:
        return among<uint8_t, int64_t>(
            s.labels, [&]<class Label>(Label) { return permuting<ArgMaxGradient<T, Label>>(s.kernel); });
    }
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::along_kernels{find};

}  // namespace stridewise::impl::window
