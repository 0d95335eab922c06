// Window kernels whose lanes lie along the row that they filter: planes, and pixels of a few channels.
// Lanes differ in their taps, so the tables are vectors. Edges were turned into masks beforehand, and several
// planes are in flight to share the loads of the tables.
#include "window/kernels/dot.hpp"
#include "window/kernels/permute.hpp"
#include "window/kernels/scan.hpp"
#include "window/kernels/shift.hpp"
#include "window/kernels/shuffle.hpp"
#include "window/kernels/spread.hpp"

namespace stridewise::impl::window {
namespace {

/// Runs a fixed-point kernel on a few rows at a time, which become shorts in scratch, and pairs if it wants.
template <class In, class R, KernelFunction Kernel>
void on_shorts(const PassArgs& given) {
  constexpr bool kPaired = R::kLoaded == R::kStep;
  if constexpr (sizeof(In) == 2 && !kPaired) return Kernel(given);
  const PixelPairer pair_up(kPaired ? static_cast<int32_t>(given.length) : 1);
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const rows = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = rows;
  args.planes.src_stride = kPaired ? pitch / 2 : pitch;
  args.prefetch.src = 0;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    // A whole group is quicker than a few lone rows, so the last repeats some.
    args.planes.count = min<int64_t>(given.planes.count, kPlanesAtOnce);
    plane = min(plane, given.planes.count - args.planes.count);
    args.planes.dst = target_of<R>(given, plane);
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
  using R = FixedSumAlong<Out, Count, Vnni, !kIsa.permutes_shorts>;
  using Paired = FixedSumAlong<Out, Count, Vnni, true>;
  if (kernel == KernelId::permute1) return on_shorts<In, R, permute_rows<R, 1>>;
  if (kernel == KernelId::permute2) return on_shorts<In, R, permute_rows<R, 2>>;
  return kernel == KernelId::dot ? on_shorts<In, Paired, dot<Paired>> : nullptr;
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

/// Sums in f32 of narrow types, where the conversions would take as long as the kernel.
KernelFunction converting_sum(const Signature& s) {
  if (s.kernel == KernelId::scan && s.writes == data_type::u8)
    return among<uint8_t, uint16_t>(s.reads, []<class T>(T) { return scan<T>; });
  if constexpr (kIsa.permutes_two_vectors) {
    if (s.kernel != KernelId::permute2 || s.reads != s.writes) return nullptr;
    return among<uint8_t, uint16_t, int16_t, Half, BFloat>(
        s.reads, []<class T>(T) { return permute_rows<NarrowSum<T>, 2>; });
  }
  return nullptr;
}

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::fixed_sum) {
    return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
      return among<uint8_t, int8_t, int16_t>(
          s.reads, [&]<class In>(In) { return in_fixed_point<In, Out, digits, vnni>(s.kernel); });
    });
  }
  if (s.reduction == Reduction::sum && s.lanes == data_type::u16) {
    const bool shifts = s.kernel == KernelId::shift || s.kernel == KernelId::flat;
    return shifts && s.reads == s.lanes && s.writes == data_type::u8 ? shift<ShortSum<uint16_t, uint8_t>>
                                                                     : nullptr;
  }
  if (s.writes != s.lanes)
    return s.reduction == Reduction::sum && s.lanes == data_type::f32 ? converting_sum(s) : nullptr;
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
      case Reduction::max:
        if constexpr (sizeof(T) == 8) return any_of<Max<T, T, T>>(s.kernel);
        return float_max<[]<class R>(std::type_identity<R>, KernelId id) { return any_of<R>(id); }>(s.kernel);
      case Reduction::copy: return permuting<Copy<T>>(s.kernel);
      case Reduction::argmax:
        return s.kernel == KernelId::dot ? dot<ArgMax<T, void>> : permuting<ArgMax<T, void>>(s.kernel);
      default:
        return among<uint8_t, int64_t>(s.labels, [&]<class Label>(Label) -> KernelFunction {
          if constexpr (kIsa.has_masks && sizeof(T) == 4) {
            if (s.kernel == KernelId::spread) return spread<ArgMaxGradient<T, Label>>;
          }
          return permuting<ArgMaxGradient<T, Label>>(s.kernel);
        });
    }
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::along_kernels{find};

}  // namespace stridewise::impl::window
