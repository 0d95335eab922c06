// Stages rows in scratch for the fixed-point kernels along a row, which need them widened, paired or padded.
#pragma once

#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// Runs a fixed-point kernel on a few rows at a time, which become what it reads: unsigned bytes, shorts or
/// pairs, of `Read` bytes each, with room after them. It writes elements of `written` bytes.
template <class In, int64_t Read>
[[gnu::noinline]] void on_staged_rows(const PassArgs& given, KernelFunction kernel, int64_t written) {
  const PixelPairer pair_up(Read == 4 ? static_cast<int32_t>(given.length) : 1);
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const rows = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = rows;
  args.planes.src_stride = 2 * pitch / Read;
  args.prefetch.src = 0;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    // A whole group is quicker than a few lone rows, so the last repeats some.
    args.planes.count = min<int64_t>(given.planes.count, kPlanesAtOnce);
    plane = min(plane, given.planes.count - args.planes.count);
    args.planes.dst = static_cast<std::byte*>(given.planes.dst) + plane * given.planes.dst_stride * written;
    for (int64_t p = 0; p < args.planes.count; ++p) {
      const In* row = static_cast<const In*>(given.planes.src) + (plane + p) * given.planes.src_stride;
      if constexpr (Read == 1) {
        for_each_vector<kBytes>(length, [&](int64_t i, auto part) SW_LAMBDA {
          store(reinterpret_cast<uint8_t*>(rows + p * pitch) + i,
                bits_as<Bytes>(load(row + i, part)) ^ uint8_t{std::is_signed_v<In> ? 0x80 : 0});
        });
      } else {
        pair_up(rows + p * pitch, row, length, given.prefetch.src);
      }
    }
    kernel(args);
  }
}

/// The kernel reads bytes as `FromBytes`, and shorts as `FromShorts`.
template <auto Of, class FromBytes, class FromShorts = FromBytes>
KernelFunction in_fixed_point(const Signature& s) {
  return with_fixed_point(s, [&]<class Out, class Count, class Vnni>(Out, Count, Vnni) {
    return among<uint8_t, int8_t, int16_t>(s.reads, []<class In>(In) -> KernelFunction {
      using R = FixedSumAlong<std::conditional_t<sizeof(In) == 1, FromBytes, FromShorts>, Out, Count::value,
                              Vnni::value>;
      constexpr int64_t kRead = sizeof *typename R::Source{};
      if constexpr (sizeof(In) == 2 && kRead == 2)
        return Of(With<R>{});
      else
        return [](const PassArgs& args) { on_staged_rows<In, kRead>(args, Of(With<R>{}), sizeof(Out)); };
    });
  });
}

}  // namespace
}  // namespace stridewise::impl::window
