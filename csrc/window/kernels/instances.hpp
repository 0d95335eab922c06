// How a kernel's file finds its instance for a signature. `Of(With<R>{})` names the one for reducer R.
#pragma once

#include "simd/nan_watch.hpp"
#include "window/kernels/reducers.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
using With = std::type_identity<R>;

template <class T>
inline constexpr data_type kTypeOf = std::is_same_v<T, float>      ? data_type::f32
                                     : std::is_same_v<T, double>   ? data_type::f64
                                     : std::is_same_v<T, Half>     ? data_type::f16
                                     : std::is_same_v<T, BFloat>   ? data_type::bf16
                                     : std::is_same_v<T, uint8_t>  ? data_type::u8
                                     : std::is_same_v<T, int8_t>   ? data_type::s8
                                     : std::is_same_v<T, uint16_t> ? data_type::u16
                                     : std::is_same_v<T, int16_t>  ? data_type::s16
                                     : std::is_same_v<T, int32_t>  ? data_type::s32
                                     : std::is_same_v<T, int64_t>  ? data_type::s64
                                                                   : data_type::undef;

/// Returns body(T{}) for the one of Types that `type` names, or else null.
template <class... Types>
SW_INLINE KernelFunction among(data_type type, auto&& body) {
  KernelFunction found = nullptr;
  ((type == kTypeOf<Types> && (found = body(Types{}))) || ...);
  return found;
}

SW_INLINE bool converts(const Signature& s) { return s.reads != s.lanes || s.writes != s.lanes; }

/// Runs the fast maximum, which drops NaN, and repeats the call with the NaN-propagating one if the CPU's
/// invalid flag shows that it met one.
template <auto Of, class T = float>
KernelFunction float_max() {
  using KeepsNan = With<Max<T, float, T>>;
  if constexpr (kIsa.specialises) {
    if (can_watch_nan()) {
      return [](const PassArgs& args) {
        if (meets_nan([&]() SW_LAMBDA { Of(With<NanDroppingMax<T>>{})(args); })) Of(KeepsNan{})(args);
      };
    }
  }
  return Of(KeepsNan{});
}

/// The sums and maxima that convert nothing: in f32 and f64, and maxima of `Integers` too.
template <auto Of, class... Integers>
KernelFunction sum_or_max(const Signature& s) {
  if (converts(s)) return nullptr;
  if (s.reduction == Reduction::max) {
    if (s.lanes == data_type::f32) return float_max<Of>();
    return among<double, Integers...>(s.lanes, []<class T>(T) { return Of(With<Max<T, T, T>>{}); });
  }
  if (s.reduction != Reduction::sum) return nullptr;
  if (s.lanes == data_type::f64) return Of(With<Sum<double, double, double>>{});
  if (s.lanes != data_type::f32) return nullptr;
  return s.is_weighted ? Of(With<Sum<float, float, float, true, false>>{})
                       : Of(With<Sum<float, float, float, false, true>>{});
}

/// The sums and maxima in f32 of a narrower `type`. `Reads` and `Writes` say at which ends it is.
template <auto Of, bool Reads, bool Writes>
KernelFunction in_floats(const Signature& s) {
  const data_type type = Reads ? s.reads : s.writes;
  if (s.lanes != data_type::f32 || s.reads != (Reads ? type : s.lanes) ||
      s.writes != (Writes ? type : s.lanes))
    return nullptr;
  return among<uint8_t, int8_t, uint16_t, int16_t, Half, BFloat>(type, [&]<class T>(T) -> KernelFunction {
    using In = std::conditional_t<Reads, T, float>;
    using Out = std::conditional_t<Writes, T, float>;
    // The portable kernels are not worth the code: for them, a copy converts the rarer types.
    if constexpr (kIsa.specialises || std::is_same_v<T, uint8_t>) {
      if constexpr (std::is_same_v<T, BFloat> && Reads && Writes) {
        if (s.reduction == Reduction::max) return float_max<Of, T>();
      } else if constexpr (!std::is_integral_v<T>) {
        if (s.reduction == Reduction::max) return Of(With<Max<In, float, Out>>{});
      }
      if (s.reduction == Reduction::sum) return Of(With<Sum<In, float, Out>>{});
    }
    return nullptr;
  });
}

/// From bf16 to bf16, on the CPUs whose networks use it.
template <auto Of>
KernelFunction in_bfloats(const Signature& s) {
  if constexpr (kIsa.has_masks) {
    if (s.reads != data_type::bf16 || s.writes != s.reads || s.lanes != data_type::f32) return nullptr;
    if (s.reduction == Reduction::max) return float_max<Of, BFloat>();
    if (s.reduction == Reduction::sum)
      return s.is_weighted ? Of(With<BFloatSum<true>>{}) : Of(With<BFloatSum<false>>{});
  }
  return nullptr;
}

/// An arg-max for a first pass or, with `Carries`, also for a later one, whose source has labels.
template <auto Of, bool Carries = false, class... Integers>
KernelFunction arg_max(const Signature& s) {
  if (converts(s)) return nullptr;
  return among<float, double, Integers...>(s.lanes, [&]<class T>(T) -> KernelFunction {
    if (s.labels == data_type::undef) return Of(With<ArgMax<T, void>>{});
    if constexpr (Carries) return Of(With<ArgMax<T, IntegerOf<T>>>{});
    return nullptr;
  });
}

template <auto Of, bool Permutes, class... Types>
KernelFunction arg_max_gradient(const Signature& s) {
  if (converts(s)) return nullptr;
  return among<Types...>(s.lanes, [&]<class T>(T) {
    using OfTaps = std::conditional_t<kIsa.has_masks && !Permutes && std::is_same_v<T, float>,
                                      ByteArgMaxGradient, ArgMaxGradient<T, uint8_t>>;
    return s.labels == data_type::u8 ? Of(With<OfTaps>{}) : Of(With<ArgMaxGradient<T, int64_t>>{});
  });
}

}  // namespace
}  // namespace stridewise::impl::window
