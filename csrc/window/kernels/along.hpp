// What kernels share whose lanes lie along the row that they filter: planes, and pixels of a few channels.
// Lanes differ in their taps, so the tables are vectors. Edges were turned into masks beforehand, and several
// planes are in flight to share the loads of the tables.
#pragma once

#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// Without FMA the kernels are only a fallback, so the code for groups of planes is not worth its size.
inline constexpr int kMostPlanes = kIsa.specialises ? kPlanesAtOnce : 1;

/// One group for each first plane in [begin, end). A group's planes lie `apart` planes from each other.
struct PlaneGroups {
  int64_t begin, end, apart;
};

/// Calls body(groups, count) for planes that come in groups of `Most`, and then for those left over, with
/// `count` a constant expression. A group's planes lie as far apart as they can, so that each is part of a
/// long stream.
template <int Most>
SW_INLINE void in_groups(const Planes& planes, auto&& body) {
  const int64_t groups = planes.count / Most;
  if (groups > 0) body(PlaneGroups{0, groups, groups}, kConstant<Most>);
  if (Most > 1 && groups * Most < planes.count)
    body(PlaneGroups{groups * Most, planes.count, 0}, kConstant<1>);
}

/// Calls body(p, address) for each of some planes, with one register for the addresses.
template <int Count>
SW_INLINE void in_planes(auto at, int64_t stride, auto&& body) {
  SW_UNROLL for (int p = 0; p < Count; ++p) body(p, at = opaque(p == 0 ? at : at + stride));
}

/// Divides, clamps and stores one vector in each of `Count` planes that lie `apart` planes from each other.
template <class R, int Count>
class AlongWriter {
 public:
  using T = typename R::Lane;

  SW_INLINE AlongWriter(const PassArgs& args, int64_t plane, int64_t apart, int64_t row)
      : divides_(R::kDivides && args.division.applies),
        dst_(target_of<R>(args, plane) + row * args.lines.dst_stride),
        dst_stride_(args.planes.dst_stride * apart),
        ahead_(args.prefetch.dst),
        clamp_(args.clamp) {
    if (!divides_) return;
    const auto divisor = [&](int p) SW_LAMBDA {
      return static_cast<T>(plane_divisor(args.division, plane + p * apart) * args.lines.divisors[row]);
    };
    divisors_[0] = divisor(0);
    if (args.division.plane_step == 0) return;
    SW_UNROLL for (int p = 1; p < Count; ++p) are_alike_ &= (divisors_[p] = divisor(p)) == divisors_[0];
  }

  /// own_divisors() gives the lanes' factors of the divisor, which come from the width's windows.
  SW_INLINE void operator()(const R& reducer, typename R::State (&states)[Count], int64_t at, auto part,
                            auto&& own_divisors) const {
    if constexpr (R::kDivides) {
      if (divides_) {
        const Vec<T> own = own_divisors();
        if (are_alike_) [[likely]] {
          reducer.divide(states, own * divisors_[0]);
        } else {
          SW_UNROLL for (int p = 0; p < Count; ++p) {
            Vec<T> one[] = {states[p]};
            reducer.divide(one, own * divisors_[p]);
            states[p] = one[0];
          }
        }
      }
    }
    clamp_all<R>(clamp_, states);
    with_lanes<T>(part, [&](auto lanes) SW_LAMBDA {
      in_planes<Count>(dst_ + at, dst_stride_,
                       [&](int p, auto* to) SW_LAMBDA { reducer.write(to, states[p], lanes); });
    });
    if (ahead_ != 0) [[unlikely]] {
      in_planes<Count>(reinterpret_cast<const char*>(dst_ + at) + ahead_, dst_stride_ * sizeof *dst_,
                       [](int, auto* to) SW_LAMBDA { prefetch(to); });
    }
  }

  SW_INLINE void chunk(const R& reducer, typename R::State (&states)[Count], const Chunks& chunks,
                       int64_t c) const {
    if constexpr (R::kFixedPoint && Count == 4 && sizeof *dst_ == 1) {
      if (chunks.list[c].stored == R::kStep && ahead_ == 0)
        return reducer.write_four(dst_ + chunks.list[c].dst, dst_stride_, states);
    }
    (*this)(reducer, states, chunks.list[c].dst, first_lanes(chunks.list[c].stored),
            [&]() SW_LAMBDA { return load(static_cast<const T*>(chunks.divisors) + c * R::kStep); });
  }

  /// Takes over the division if all planes share it. Returns their part of the divisor, or 0.
  SW_INLINE T take_division() {
    if (!divides_ || !are_alike_) return 0;
    divides_ = false;
    return divisors_[0];
  }

 private:
  bool divides_, are_alike_ = true;
  typename R::Target dst_;
  int64_t dst_stride_, ahead_;
  const Clamp& clamp_;
  T divisors_[Count] = {};
};

}  // namespace
}  // namespace stridewise::impl::window
