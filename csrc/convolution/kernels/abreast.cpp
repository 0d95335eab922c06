// A stretch of the source's row is loaded, and for each tap a permute brings every lane its input. At a
// stride of 2:
//
//   source    r0 g0 b0  r1 g1 b1  r2 g2 b2  r3 g3 b3  r4 g4 b4
//   tap 0     r0 g0 b0  r2 g2 b2  r4 g4 b4
//   tap 1     r1 g1 b1  r3 g3 b3  ...
//
// The same permute widens bf16. Of bytes it moves the word that holds one, whose weight picks it out.
#include "convolution/kernels/abreast.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

#if defined(__AVX512F__)
using namespace simd;

constexpr int kStep = kLanes<float>, kBytesAhead = 1024;

/// The vectors of a tile. Those at a row's ends go in twos or alone.
template <class In>
constexpr int kTile = sizeof(In) == 4 ? 4 : 6;

template <class In>
using SumsOf = std::conditional_t<sizeof(In) == 1, Ints, Floats>;

/// Signed bytes become unsigned, and so does their zero point.
template <class In>
SW_INLINE Floats as_unsigned(Vec<uint8_t> bytes) {
  return bits_as<Floats>(std::is_signed_v<In> ? bytes ^ 0x80 : bytes);
}

/// The first or, for f32, the second vector of a stretch, as it lies in memory. Elements outside `part` count
/// as `zeros`, or for floats as 0.
template <class In>
SW_INLINE Floats load_stretch(const In* from, int which, Part part, Vec<uint8_t> zeros) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(from);
  if constexpr (sizeof(In) == 4)
    return load(from + which * kStep, half_of<float>(part, which));
  else if constexpr (sizeof(In) == 2)
    return bits_as<Floats>(load(reinterpret_cast<const int16_t*>(from), part));
  else
    return as_unsigned<In>(load_or(bytes, lanes_in<uint8_t>(part.mask), zeros));
}

template <class In>
SW_INLINE SumsOf<In> add_term(SumsOf<In> sum, Floats low, Floats high, Ints selector, Floats weights) {
  if constexpr (sizeof(In) == 1)
    return add_u8s8_dot(sum, permute(bits_as<Ints>(low), selector), bits_as<Ints>(weights));
  else if constexpr (std::is_same_v<In, Half>)
    return fma(pick_halves(bits_as<Vec<int16_t>>(low), selector), weights, sum);
  else if constexpr (std::is_same_v<In, BFloat>)
    return fma(pick_high_halves(bits_as<Vec<int16_t>>(low), selector), weights, sum);
  else
    return fma(permute(low, high, selector), weights, sum);
}

/// read(line, address, which) is as `load_stretch`.
template <class In, int Vectors>
SW_INLINE void add_terms(const AbreastArgs& args, const In* src, SumsOf<In> (&sums)[Vectors], auto&& read) {
  for (const ThinLine *line = args.lines, *const last = line + args.line_count; line != last; ++line) {
    Floats low[Vectors], high[Vectors];
    const In* from = src + line->src;
    SW_UNROLL for (int v = 0; v < Vectors; ++v, from = opaque(from + args.src_step))
        low[v] = read(*line, from, 0),
        high[v] = read(*line, from, 1);
    if (Vectors == kTile<In>) prefetch_past<Vectors * 32, Into::l1>(from, kBytesAhead);
    const AbreastTerm* term = args.terms + line->weights;
    const AbreastTerm* const end =
        term + (line->shift == args.last_load ? args.terms_in_last : args.terms_in_load);
    do {
      const Ints selector = in_register(load(term->selector));
      const Floats weights = in_register(bits_as<Floats>(load(term->weights)));
      SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[v] =
          add_term<In>(sums[v], low[v], high[v], selector, weights);
    } while (++term != end);
  }
}

template <class In>
void make_row(const AbreastArgs& given) {
  constexpr int64_t kReach = abreast_reach(sizeof(In));
  const AbreastArgs args = given;
  const FusedEpilogue& fused = args.fused;
  const Vec<uint8_t> zeros = sizeof(In) == 1 && args.zeros ? load(args.zeros) : Vec<uint8_t>{};
  const auto* const src = static_cast<const In*>(args.src);
  SumsOf<In> start[1]{};
  if constexpr (sizeof(In) == 1) {
    if (args.zeros || std::is_signed_v<In>) {
      add_terms(args, src, start,
                [&](const ThinLine&, const In*, int) SW_LAMBDA { return as_unsigned<In>(zeros); });
      start[0] = -start[0];
    }
  } else if (fused.bias) {
    start[0] = load(static_cast<const float*>(fused.bias), first_lanes(args.lanes));
  }
  int64_t position = args.position, done = 0, left = args.vectors;
  const auto make = [&]<int Vectors>(std::integral_constant<int, Vectors>, auto&& part_at) SW_LAMBDA {
    SumsOf<In> sums[Vectors];
    SW_UNROLL for (auto& sum : sums) sum = start[0];
    add_terms(args, src + position, sums, [&](const ThinLine& line, const In* from, int which) SW_LAMBDA {
      return load_stretch(from, which, part_at(position + line.shift * args.load_step), zeros);
    });
    const Part part = first_lanes(Vectors == 1 && left == 1 ? args.last_lanes : args.lanes);
    const auto each = [&](auto&& visit) SW_LAMBDA {
      int64_t at = done;
      SW_UNROLL for (int v = 0; v < Vectors; ++v, at = opaque(at + args.dst_step)) visit(sums[v], at, part);
    };
    if constexpr (sizeof(In) == 1) {
      const Quantiser quantise(fused, 0, part);
      const Floats low = splat(fused.low), high = splat(fused.high);
      each([&](Ints sum, int64_t at, Part) SW_LAMBDA {
        store_narrowed(static_cast<uint8_t*>(args.dst) + at, quantise(to_floats(sum), low, high), part);
      });
    } else {
      finish_and_store(fused, static_cast<In*>(args.dst), each);
    }
    position += Vectors * args.src_step, done += Vectors * args.dst_step, left -= Vectors;
  };
  const int64_t last_inside = args.src_length - args.last_load * args.load_step - args.span;
  const auto is_inside = [&](int vectors) SW_LAMBDA {
    return left > vectors && position >= 0 && position + (vectors - 1) * args.src_step <= last_inside;
  };
  const Part spanned{lanes_between(0, static_cast<int>(args.span)).mask};
  const auto inside = [&](int64_t) SW_LAMBDA { return spanned; };
  while (left > 0) {
    if (is_inside(kTile<In>)) {
      make(std::integral_constant<int, kTile<In>>{}, inside);
    } else if (is_inside(2)) {
      make(std::integral_constant<int, 2>{}, inside);
    } else {
      make(std::integral_constant<int, 1>{}, [&](int64_t first) SW_LAMBDA {
        const auto lane = [&](int64_t edge) {
          return static_cast<int>(clamp<int64_t>(edge - first, 0, kReach));
        };
        return Part{lanes_between(lane(0), lane(args.src_length)).mask};
      });
    }
  }
}

void abreast(const AbreastArgs& args) {
  switch (args.type) {
    case data_type::u8: return make_row<uint8_t>(args);
    case data_type::s8: return make_row<int8_t>(args);
    case data_type::bf16: return make_row<BFloat>(args);
    case data_type::f16: return make_row<Half>(args);
    default: return make_row<float>(args);
  }
}
#else
constexpr AbreastKernel abreast = nullptr;
#endif

}  // namespace

constinit const AbreastKernel SW_ISA::abreast_kernel = abreast;

}  // namespace stridewise::impl::convolution
