// Nearest resizing and short maxima of 8- and 16-bit elements along a row. Two registers hold the source
// under a vector of outputs. A byte shuffle cannot leave its 16-byte quarter, so a 32-bit permute first
// brings each quarter the words that it needs.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// In bytes. Reading from a shorter gap between a tensor's elements cannot fault.
constexpr int64_t kSmallestPage = 4096;

/// Copies elements of one or two bytes, or takes their maximum, with tables that count in bytes. Each 16-byte
/// quarter of the result gets four words of the source from the index, and picks its bytes from those by the
/// weights. Shrinking and further taps take more rounds of that. What a round does not pick is 0, so the
/// maximum of unsigned values merges them.
template <class T>
void shuffle_bytes(const PassArgs& args) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr int64_t kSize = sizeof(T);
  const auto flipped = [](auto x) SW_LAMBDA {
    return bits_as<Vec<Unsigned>>(x) ^ static_cast<Unsigned>(std::is_signed_v<T> ? 1 << (8 * kSize - 1) : 0);
  };
  const Planes planes = args.planes;
  const Taps lines = args.lines;
  const Chunks chunks = args.chunks;
  const auto run = [&](int64_t plane, int64_t end, auto low, auto high, auto rounds) SW_LAMBDA {
    for (; plane < end; ++plane) {
      for (int64_t y = 0; y < lines.outputs; ++y) {
        const uint8_t* src =
            static_cast<const uint8_t*>(planes.src) +
            (plane * planes.src_stride + (lines.first[y] - lines.origin) * lines.src_stride) * kSize;
        uint8_t* dst =
            static_cast<uint8_t*>(planes.dst) + (plane * planes.dst_stride + y * lines.dst_stride) * kSize;
        if (y > 0 && lines.first[y] == lines.first[y - 1]) {
          copy_bytes(dst, dst - lines.dst_stride * kSize, row_length(chunks));
          continue;
        }
        for (int64_t c = 0; c < chunks.count; ++c) {
          const Chunk chunk = chunks.list[c];
          const auto first = bits_as<Ints>(flipped(load(src + chunk.src, low))),
                     second = bits_as<Ints>(flipped(load(src + chunk.src + kBytes, high)));
          Vec<Unsigned> value{};
          for (int64_t round = c * rounds; round < (c + 1) * rounds; ++round) {
            const Ints words = permute(first, second, load(chunks.index + round * kLanes<int32_t>));
            const auto picks = load(static_cast<const uint8_t*>(chunks.weights) + round * kBytes);
            value = max_keeping_nan(
                value, bits_as<Vec<Unsigned>>(permute_in_quarters(bits_as<Vec<uint8_t>>(words), picks)));
          }
          with_lanes<uint8_t>(first_lanes(chunk.stored), [&](auto part) SW_LAMBDA {
            store(dst + chunk.dst, bits_as<Vec<uint8_t>>(flipped(value)), part);
          });
        }
      }
    }
  };
  // Whole loads are quicker. They may pass the end of a short row while later planes follow, unless a view's
  // gaps could hold an unmapped page.
  const int64_t beyond = 2 * kBytes - chunks.src_length, pitch = planes.src_stride * kSize;
  const int64_t whole = beyond <= 0 ? planes.count
                        : pitch <= 0 || pitch > kSmallestPage
                            ? 0
                            : max<int64_t>(planes.count - (beyond - 1) / pitch - 1, 0);
  chunks.taps == 1 ? run(0, whole, Whole{}, Whole{}, kConstant<1>)
                   : run(0, whole, Whole{}, Whole{}, chunks.taps);
  run(whole, planes.count, lanes_of<uint8_t>(chunks.src_length),
      lanes_of<uint8_t>(chunks.src_length - kBytes), chunks.taps);
}

template <bool Exists = kIsa.picks_bytes>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    if (!converts(s) && (s.reduction == Reduction::max || s.reduction == Reduction::copy))
      return among<uint8_t, int8_t, uint16_t, int16_t>(s.lanes, []<class T>(T) { return shuffle_bytes<T>; });
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::shuffle_kernels{find<>};

}  // namespace stridewise::impl::window
