// The lanes are neighbouring elements of a row. A transpose holds a square of one vector per row in
// registers. Pixels of 2 to 4 channels would leave most of that empty, so they are shuffled from one vector
// per channel.
#include "tensor/kernels/copy.hpp"

#include "tensor/kernels/convert.hpp"

namespace stridewise::impl {
namespace {

using namespace simd;

template <class To, class From, class Body>
SW_INLINE void for_each_row(const CopyBlock block, Body&& body) {
  for (int64_t row = 0; row < block.rows; ++row) {
    body(reinterpret_cast<To*>(block.dst + row * block.dst_pitch),
         reinterpret_cast<const From*>(block.src + row * block.src_pitch), block.length);
  }
}

template <int Bytes>
void move_short_rows(CopyBlock block) {
  for (; block.rows > 0; --block.rows, block.dst += block.dst_pitch, block.src += block.src_pitch) {
    if constexpr (Bytes < 16) {
      __builtin_memcpy(block.dst, block.src, Bytes);
    } else {
      // GCC's own memcpy would move 16 bytes at a time.
      constexpr int kStep = min(Bytes, kBytes);
      SW_UNROLL for (int i = 0; i < Bytes; i += kStep) {
        const auto bytes = in_register(load<uint8_t, kStep>(reinterpret_cast<const uint8_t*>(block.src) + i));
        store(reinterpret_cast<uint8_t*>(block.dst) + i, bytes);
      }
    }
  }
}

/// Rows of between Bytes and twice as many, as two pieces that overlap.
template <int Bytes>
void move_in_two(const CopyBlock& block) {
  for_each_row<uint8_t, uint8_t>(block, [](uint8_t* to, const uint8_t* from, int64_t length) SW_LAMBDA {
    __builtin_memcpy(to, from, Bytes);
    __builtin_memcpy(to + length - Bytes, from + length - Bytes, Bytes);
  });
}

void move(const CopyBlock& block) {
  // Rows of a few channels, as in groups and blocked layouts, are too short to pay for a loop.
  if (block.length == 4) return move_short_rows<4>(block);
  if (block.length == 8) return move_short_rows<8>(block);
  if (block.length == 16) return move_short_rows<16>(block);
  if (block.length == 32) return move_short_rows<32>(block);
  if (block.length == 64 && block.dst_pitch != 64) return move_short_rows<64>(block);
  if (!kIsa.has_masks && block.length >= 2 && block.length < 32) {
    return with_constant<4>(63 - __builtin_clzll(block.length),
                            [&](auto bits) { move_in_two<1 << bits>(block); });
  }
  // Hardware prefetchers take several cache lines to pick up each row, by when a short one is over.
  const bool has_gaps = block.length >= 64 && block.length <= 1024 && block.src_pitch >= 2 * block.length;
  const int64_t ahead = has_gaps ? (2048 / block.length + 1) * block.src_pitch : 0;
  for_each_row<uint8_t, uint8_t>(block, [ahead](uint8_t* to, const uint8_t* from, int64_t length) SW_LAMBDA {
    for (int64_t i = 0; ahead != 0 && i < length; i += 64) prefetch(from + ahead + i);
    copy_bytes(to, from, length);
  });
}

void flip_bits(const CopyBlock& block, uint64_t mask) {
  const auto bits = bits_as<Vec<uint8_t>>(splat(mask));
  for_each_row<uint8_t, uint8_t>(block, [bits](uint8_t* to, const uint8_t* from, int64_t length) SW_LAMBDA {
    for_each_vector<kBytes>(
        length, [&](int64_t i, auto part) SW_LAMBDA { store(to + i, load(from + i, part) ^ bits, part); });
  });
}

void mirror(const CopyBlock& block, const Mirror& how) {
  const int64_t step = how.step, move = how.backwards ? -step : step;
  const auto index = broadcast_quarter(how.index);
  const auto last_index = index + splat(static_cast<uint8_t>(how.backwards ? step - 16 : 16 - step));
  for_each_row<uint8_t, uint8_t>(block, [=](uint8_t* to, const uint8_t* row, int64_t length) SW_LAMBDA {
    const uint8_t* from = move < 0 ? row + length - 16 : row;
    int64_t i = 0;
    for (; i + (kQuarters - 1) * step + 16 <= length; i += kQuarters * step, from += kQuarters * move) {
      const auto pieces = load_quarters([&](int q) SW_LAMBDA { return from + q * move; });
      for_each_quarter(permute_in_quarters(pieces, index),
                       [&](int q, Quarter piece) SW_LAMBDA { store(to + i + q * step, piece); });
    }
    for (; i + 16 <= length; i += step, from += move)
      store(to + i, quarter_of<0>(permute_in_quarters(broadcast_quarter(from), index)));
    if (i == length) return;
    store(to + length - step,
          permute_in_quarters(broadcast_quarter(move < 0 ? row : row + length - 16), last_index),
          lanes_of<uint8_t>(step));
  });
}

template <class To, class From>
void convert_narrow(const CopyBlock& block) {
  for_each_row<To, From>(block, [](To* to, const From* from, int64_t length) SW_LAMBDA {
    for_each_vector<kLanes<float>>(length, [&](int64_t i, auto part) SW_LAMBDA {
      store_floats(to + i, load_floats(from + i, part), part);
    });
  });
}

template <class From>
void widen_bytes(const CopyBlock& block) {
  for_each_row<int16_t, From>(block, [](int16_t* to, const From* from, int64_t length) SW_LAMBDA {
    for_each_vector<kLanes<int16_t>>(length, [&](int64_t i, auto part) SW_LAMBDA {
      store(to + i, load_as<int16_t>(from + i, part), part);
    });
  });
}

template <class To, class From, int Lanes>
SW_INLINE void convert_through_doubles(To* to, const From* from) {
  using Wide = Vec<double, Lanes>;
  Wide x;
  // GCC would convert these a half at a time.
  if constexpr (Lanes > 1 && requires { load_doubles(from, Whole{}); })
    x = load_doubles(from, Whole{});
  else
    x = __builtin_convertvector(load<From, Lanes>(from), Wide);
  [[maybe_unused]] const Wide given = x;
  if constexpr (std::is_integral_v<To>) {
    constexpr double kLow = std::is_unsigned_v<To> ? 0 : sizeof(To) == 4 ? -0x1p31 : -0x1p63;
    constexpr double kHigh = sizeof(To) == 4 ? kLow + (0x1p32 - 1) : 0x1.fffffffffffffp62;
    x = x == x ? clamp(x, kLow - Wide{}, kHigh - Wide{}) : Wide{};
    const Wide magic = x < 0 ? -0x1p52 - Wide{} : 0x1p52 - Wide{};
    // Larger numbers are whole already.
    x = sizeof(To) == 4 ? (x + magic) - magic : x * x < 0x1p104 ? (x + magic) - magic : x;
  }
  auto result = __builtin_convertvector(x, Vec<To, Lanes>);
  // No double holds the largest s64.
  if constexpr (std::is_same_v<To, int64_t>) result |= bits_as<decltype(result)>(given >= 0x1p63) & INT64_MAX;
  store(to, result);
}

/// Calls body(to, from, lanes) for each vector of doubles, and then for each element left.
template <class To, class From, class Body>
SW_INLINE void for_each_doubles(const CopyBlock& block, Body&& body) {
  constexpr int kStep = kLanes<double>;
  for_each_row<To, From>(block, [&](To* to, const From* from, int64_t length) SW_LAMBDA {
    int64_t i = 0;
    for (; i + kStep <= length; i += kStep) body(to + i, from + i, std::integral_constant<int, kStep>{});
    for (; i < length; ++i) body(to + i, from + i, std::integral_constant<int, 1>{});
  });
}

template <class To, class From>
void convert_wide(const CopyBlock& block) {
  for_each_doubles<To, From>(block, [](To* to, const From* from, auto lanes)
                                        SW_LAMBDA { convert_through_doubles<To, From, lanes>(to, from); });
}

void round_to_odd(const CopyBlock& block) {
  for_each_doubles<float, double>(block, [](float* to, const double* from, auto lanes) SW_LAMBDA {
    constexpr uint64_t kLost = (uint64_t{1} << 29) - 1;
    const auto bits = bits_as<Vec<uint64_t, lanes>>(load<double, lanes>(from));
    const auto odd = (bits | ((bits & kLost) + kLost)) & ~kLost;
    store(to, __builtin_convertvector(bits_as<Vec<double, lanes>>(odd), Vec<float, lanes>));
  });
}

template <class Body>
SW_INLINE void with_wide_type(data_type type, Body&& body) {
  switch (type) {
    case data_type::f64: return body(double{});
    case data_type::s64: return body(int64_t{});
    case data_type::s32: return body(int32_t{});
    case data_type::u32: return body(uint32_t{});
    default: return body(float{});
  }
}

void convert(const CopyBlock& block, data_type to, data_type from) {
  if ((to == data_type::s16 || to == data_type::u16) && from == data_type::u8)
    return widen_bytes<uint8_t>(block);
  if (to == data_type::s16 && from == data_type::s8) return widen_bytes<int8_t>(block);
  const auto is_wide = [](data_type type) {
    return type == data_type::f64 || type == data_type::s64 || type == data_type::u32;
  };
  if (is_wide(to) || is_wide(from)) {
    with_wide_type(to, [&]<class To>(To) SW_LAMBDA {
      with_wide_type(from, [&]<class From>(From) SW_LAMBDA {
        constexpr bool kIsWide =
            sizeof(To) + sizeof(From) > 8 || std::is_unsigned_v<To> || std::is_unsigned_v<From>;
        if constexpr (kIsWide && !std::is_same_v<To, From>) convert_wide<To, From>(block);
      });
    });
  } else if (to == data_type::f32) {
    with_narrow_type(from, [&]<class From>(From) SW_LAMBDA { convert_narrow<float, From>(block); });
  } else {
    with_narrow_type(to, [&]<class To>(To) SW_LAMBDA { convert_narrow<To, float>(block); });
  }
}

/// Lane l comes from vector Which(l) of three.
template <class Which>
SW_INLINE Floats blended(const Floats (&from)[3], Which /*which*/) {
  const Floats two = shuffle(from[0], from[1], [](int l) { return l + (Which{}(l) == 1) * kLanes<float>; });
  return shuffle(two, from[2], [](int l) { return l + (Which{}(l) == 2) * kLanes<float>; });
}

/// 3 * 11 = 1 modulo the lanes (4, 8 or 16). Element i of one channel of three lies in lane 3 i, plus the
/// channel, so multiplying by this gives i back.
constexpr int kInverseOf3 = 11;

/// Every Count-th element of the vectors laid end to end, from number First on.
template <int First, int Count>
SW_INLINE Floats every_nth(const Floats (&from)[Count]) {
  constexpr int kStep = kLanes<float>;
  if constexpr (Count == 3) {
    const Floats all =
        blended(from, [](int l) { return ((l + kStep - First) * kInverseOf3 % kStep * 3 + First) / kStep; });
    return shuffle(all, all, [](int l) { return (3 * l + First) % kStep; });
  } else if constexpr (Count == 4) {
    const Floats all =
        alternate<First / 2>(alternate<First % 2>(from[0], from[1]), alternate<First % 2>(from[2], from[3]));
    return shuffle(all, all, [](int l) { return l % kQuarters * 4 + l / kQuarters; });
  } else if constexpr (kIsa.permutes_two_vectors) {
    return shuffle(from[0], from[1], [](int l) { return 2 * l + First; });
  } else {
    const auto pairs = bits_as<Doubles>(alternate<First>(from[0], from[1]));
    return bits_as<Floats>(shuffle(pairs, pairs, [](int l) { return l % kQuarters * 2 + l / kQuarters; }));
  }
}

/// The inverse: vector number Which of the planes' elements, interleaved.
template <int Which, int Count>
SW_INLINE Floats interleaved(const Floats (&planes)[Count]) {
  constexpr int kStep = kLanes<float>;
  if constexpr (Count == 2) return zip_whole<Which == 1>(planes[0], planes[1]);
  if constexpr (Count == 3) {
    Floats placed[3];
    unroll<3>([&]<class C>(C) SW_LAMBDA {
      placed[C::value] = shuffle(planes[C::value], planes[C::value],
                                 [](int l) { return (l + kStep - C::value) * kInverseOf3 % kStep; });
    });
    return blended(placed, [](int l) { return (Which * kStep + l) % 3; });
  }
  if constexpr (Count == 4)
    return interleaved<Which % 2, 2>({interleaved<Which / 2, 2>({planes[0], planes[2]}),
                                      interleaved<Which / 2, 2>({planes[1], planes[3]})});
}

/// Loads Count vectors, of which only the first `valid` elements exist.
template <int Count>
SW_INLINE void load_run(Floats (&to)[Count], const float* from, int64_t valid) {
  constexpr int kStep = kLanes<float>;
  if (valid >= Count * kStep) {
    SW_UNROLL for (int i = 0; i < Count; ++i) to[i] = load(from + i * kStep);
  } else {
    SW_UNROLL for (int i = 0; i < Count; ++i) to[i] =
        load(from + i * kStep, lanes_of<float>(valid - i * kStep));
  }
}

/// The first channels of packed pixels become planes.
template <int Channels>
void deinterleave(const CopyBlock block) {
  const auto* src = reinterpret_cast<const float*>(block.src);
  for_each_vector<kLanes<float>>(block.rows, [&](int64_t i, auto part) SW_LAMBDA {
    Floats pixels[Channels];
    // Short rows are largely masked loads, for which a Zen 5 does not fetch the next rows.
    if (kIsa.has_masks && block.rows <= 4 * kLanes<float>)
      prefetch_past<Channels * kLanes<float>>(src + i * Channels, 2048);
    load_run(pixels, src + i * Channels, (block.rows - 1 - i) * Channels + block.length);
    unroll<Channels>([&](auto c) SW_LAMBDA {
      if (c < 2 || c < block.length)
        store(reinterpret_cast<float*>(block.dst + c * block.dst_pitch) + i, every_nth<c>(pixels), part);
    });
  });
}

template <class From, int Channels>
void split_as(const CopyBlock& block, int64_t plane_pitch, const Affine affine) {
  constexpr int kStep = kLanes<float>;
  for_each_row<float, From>(block, [&](float* to, const From* from, int64_t length) SW_LAMBDA {
    const auto write = [&](int c, int64_t i, Floats x, auto part) SW_LAMBDA {
      store(to + c * (plane_pitch / 4) + i, (x - affine.shifts[c]) * affine.scales[c], part);
    };
    int64_t done = 0;
    if constexpr (sizeof(From) == 1 && kIsa.specialises) {
      for (; (done + kStep - 4) * Channels + 16 <= length * Channels; done += kStep) {
        const auto pixels = load_quarters([&](int q) SW_LAMBDA { return from + (done + 4 * q) * Channels; });
        SW_UNROLL for (int c = 0; c < Channels; ++c) {
          const auto picks =
              bits_as<Vec<uint8_t>>(lane_numbers<uint32_t>() % 4 * Channels + (0x80808000 + c));
          write(c, done, to_floats(bits_as<Ints>(permute_in_quarters(pixels, picks))), Whole{});
        }
      }
    }
    for_each_vector<kStep>(length - done, [&]<class Lanes>(int64_t i, Lanes part) SW_LAMBDA {
      Floats pixels[Channels];
      i += done;
      SW_UNROLL for (int v = 0; v < Channels; ++v) {
        const From* at = from + i * Channels + v * kStep;
        pixels[v] = std::is_same_v<Lanes, Whole>
                        ? load_floats(at)
                        : load_floats(at, lanes_of<float>((length - i) * Channels - v * kStep));
      }
      unroll<Channels>([&](auto c) SW_LAMBDA { write(c, i, every_nth<c>(pixels), part); });
    });
  });
}

void split(const CopyBlock& block, data_type from, int channels, int64_t plane_pitch, const Affine& affine) {
  with_constant<3>(channels - 1, [&](auto extra) {
    (from == data_type::u8 ? split_as<uint8_t, extra + 1> : split_as<float, extra + 1>)(block, plane_pitch,
                                                                                        affine);
  });
}

template <int Channels>
void interleave(const CopyBlock block) {
  constexpr int kStep = kLanes<float>;
  auto* dst = reinterpret_cast<float*>(block.dst);
  for_each_vector<kStep>(block.length, [&]<class Lanes>(int64_t i, Lanes part) SW_LAMBDA {
    Floats planes[Channels];
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      planes[c] = load(reinterpret_cast<const float*>(block.src + c * block.src_pitch) + i, part);
    }
    unroll<Channels>([&](auto v) SW_LAMBDA {
      float* to = dst + i * Channels + v * kStep;
      if constexpr (std::is_same_v<Lanes, Whole>) {
        store(to, interleaved<v>(planes));
      } else {
        store(to, interleaved<v>(planes), lanes_of<float>((block.length - i) * Channels - v * kStep));
      }
    });
  });
}

/// Squares go in blocks whose side is a cache line. A half that waited for its turn would be fetched twice.
template <class T>
void transpose_squares(const CopyBlock block) {
  constexpr int kSide = kLanes<T>, kLine = kIsa.specialises ? 64 / sizeof(T) : kSide;
  // Long runs go along the side whose rows lie far apart: prefetchers follow only so many streams.
  const bool along_source = block.src_pitch > block.dst_pitch;
  // Rows that crowd into a few of the cache's sets would evict each other.
  const auto rows_ahead = [](int64_t pitch) {
    return kLine > kSide && pitch % 512 == 0 ? 0 : 4 * kSide * pitch;
  };
  const int64_t src_ahead = along_source ? 256 : rows_ahead(block.src_pitch);
  const int64_t dst_ahead = along_source ? rows_ahead(block.dst_pitch) : 256;
  const auto square = [&](int64_t row, int64_t column, int rows, int columns, auto row_part,
                          auto column_part) SW_LAMBDA {
    Vec<T> values[kSide];
    const std::byte* from = block.src + row * block.src_pitch + column * sizeof(T);
    SW_UNROLL for (int i = 0; i < kSide; ++i, from = opaque(from + block.src_pitch)) {
      values[i] = i < rows ? load(reinterpret_cast<const T*>(from), column_part) : Vec<T>{};
      prefetch(from + src_ahead);
    }
    transpose(values);
    std::byte* to = block.dst + column * block.dst_pitch + row * sizeof(T);
    SW_UNROLL for (int i = 0; i < kSide; ++i, to = opaque(to + block.dst_pitch)) {
      if (i < columns) store(reinterpret_cast<T*>(to), values[i], row_part);
      prefetch(to + dst_ahead);
    }
  };
  const auto square_at = [&](int64_t row, int64_t column) SW_LAMBDA {
    const auto rows = static_cast<int>(min<int64_t>(block.rows - row, kSide));
    const auto columns = static_cast<int>(min<int64_t>(block.length - column, kSide));
    if (rows == kSide && columns == kSide) return square(row, column, kSide, kSide, Whole{}, Whole{});
    square(row, column, rows, columns, first_lanes(rows), first_lanes(columns));
  };
  const int64_t outer = along_source ? block.rows : block.length,
                inner = along_source ? block.length : block.rows;
  for (int64_t a = 0; a < outer; a += kLine) {
    for (int64_t b = 0; b < inner; b += kLine) {
      for (int64_t i = a; i < min(a + kLine, outer); i += kSide) {
        for (int64_t j = b; j < min(b + kLine, inner); j += kSide)
          square_at(along_source ? i : j, along_source ? j : i);
      }
    }
  }
}

void transpose_block(const CopyBlock& block, int element_bytes) {
  if (element_bytes == 8) return transpose_squares<double>(block);
  if (block.length > 1 && block.src_pitch >= 4 * block.length && block.src_pitch <= 4 * kWidestDecimation) {
    with_constant<3>(block.src_pitch / 4 - 1, [&](auto extra) { deinterleave<extra + 1>(block); });
  } else if (block.rows >= 2 && block.rows <= 4 && block.dst_pitch == 4 * block.rows) {
    with_constant<3>(block.rows - 1, [&](auto extra) { interleave<extra + 1>(block); });
  } else {
    transpose_squares<float>(block);
  }
}

template <class T>
void restride_as(const CopyBlock& block, int64_t dst_step, int64_t src_step) {
  for_each_row<T, T>(block, [=](T* to, const T* from, int64_t length) SW_LAMBDA {
    if (dst_step == 1 && src_step == 0) {
      const Vec<T> value = splat(*from);
      for_each_vector<kLanes<T>>(length, [&](int64_t i, auto part) SW_LAMBDA { store(to + i, value, part); });
    } else {
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < length; ++i) to[i * dst_step] = from[i * src_step];
    }
  });
}

template <int Step>
void decimate(const CopyBlock& block) {
  constexpr int kStep = kLanes<float>;
  const int64_t ahead = 4 * block.src_pitch;
  for_each_row<float, float>(block, [ahead](float* to, const float* from, int64_t length) SW_LAMBDA {
    Floats run[Step];
    if (length <= kStep) {
      load_run(run, from, (length - 1) * Step + 1);
      return store(to, every_nth<0>(run), lanes_of<float>(length));
    }
    for (int64_t i = 0; i < length - kStep; i += kStep) {
      if (length <= 256) prefetch_past<Step * kStep>(from + i * Step, ahead);
      load_run(run, from + i * Step, Step * kStep);
      store(to + i, every_nth<0>(run));
    }
    // The last loads end with the last element.
    load_run(run, from + (length - 1 - kStep) * Step + 1, Step * kStep);
    store(to + length - kStep, every_nth<Step - 1>(run));
  });
}

void restride(const CopyBlock& block, int element_bytes, int64_t dst_step, int64_t src_step) {
  if (element_bytes == 4 && dst_step == 1 && src_step >= 2 && src_step <= kWidestDecimation) {
    return with_constant<3>(src_step - 1, [&](auto extra) { decimate<extra + 1>(block); });
  }
  switch (element_bytes) {
    case 1: return restride_as<uint8_t>(block, dst_step, src_step);
    case 2: return restride_as<uint16_t>(block, dst_step, src_step);
    case 4: return restride_as<uint32_t>(block, dst_step, src_step);
    default: return restride_as<uint64_t>(block, dst_step, src_step);
  }
}

void pad_to_words(const CopyBlock& given) {
  using Words = Vec<uint32_t>;
  const CopyBlock block = given;
  if (block.length > kBytes) {
    return for_each_row<uint8_t, uint8_t>(block,
                                          [&](uint8_t* to, const uint8_t* from, int64_t length) SW_LAMBDA {
                                            store(to + block.dst_pitch - 4, int32_t{0});
                                            copy_bytes(to, from, length);
                                          });
  }
  const auto length = static_cast<int32_t>(block.length), pitch = static_cast<int32_t>(block.src_pitch);
  const int32_t words = (length + 3) / 4, rows = min(kLanes<int32_t> / words, (kBytes - length) / pitch + 1);
  // A lane takes the four bytes at `offset`, which straddle two words of the source.
  const Ints within = lane_numbers<int32_t>() % words * 4,
             offset = lane_numbers<int32_t>() / words * pitch + within;
  const auto shift = bits_as<Words>(offset % 4 * 8),
             kept = ~Words{} >> bits_as<Words>(max(within + 4 - length, Ints{}) * 8);
  const auto pad = [&](int64_t row, auto read, auto written) SW_LAMBDA {
    const auto x = bits_as<Words>(load(reinterpret_cast<const uint8_t*>(block.src) + row * pitch, read));
    const Words padded =
        (permute(x, offset / 4) >> shift | permute(x, offset / 4 + 1) << 8 << (24 - shift)) & kept;
    store(reinterpret_cast<uint32_t*>(block.dst) + row * words, padded, written);
  };
  int64_t row = 0;
  for (; (block.rows - row) * pitch >= kBytes; row += rows) pad(row, Whole{}, Whole{});
  for (; row < block.rows; row += rows)
    pad(row, lanes_of<uint8_t>((block.rows - row - 1) * pitch + length),
        lanes_of<uint32_t>((block.rows - row) * words));
}

void pair_rows(const CopyBlock& given) {
  constexpr int kStep = kLanes<uint16_t>;
  CopyBlock block = given;
  for (; block.rows > 0; block.rows -= 2, block.src += 2 * block.src_pitch, block.dst += block.dst_pitch) {
    const auto *const low = reinterpret_cast<const uint16_t*>(block.src),
                      *const high = reinterpret_cast<const uint16_t*>(block.src + block.src_pitch);
    auto* const to = reinterpret_cast<uint32_t*>(block.dst);
    for_each_vector<kStep>(block.length, [&](int64_t i, auto part) SW_LAMBDA {
      const auto a = load(low + i, part), b = block.rows > 1 ? load(high + i, part) : Vec<uint16_t>{};
      // The rows are too many for hardware prefetchers to follow.
      prefetch(low + i + 2 * block.length), prefetch(high + i + 2 * block.length);
      store(to + i, bits_as<Vec<uint32_t>>(zip_whole<false>(a, b)), half_of<uint32_t>(part, 0));
      store(to + i + kStep / 2, bits_as<Vec<uint32_t>>(zip_whole<true>(a, b)), half_of<uint32_t>(part, 1));
    });
  }
}

void join_four_rows(const CopyBlock& given) {
  CopyBlock block = given;
  block.rows /= 4, block.src_pitch *= 4;
  const int64_t pitch = given.src_pitch;
  for_each_row<uint32_t, uint8_t>(
      block, [pitch](uint32_t* to, const uint8_t* from, int64_t length) SW_LAMBDA {
        for_each_vector<kLanes<uint32_t>>(length, [&](int64_t i, auto part) SW_LAMBDA {
          Vec<uint32_t> words{};
          SW_UNROLL for (int r = 0; r < 4; ++r) words |=
              bits_as<Vec<uint32_t>>(load_widened(from + r * pitch + i, part)) << 8 * r;
          store(to + i, words, part);
        });
      });
}

}  // namespace

constinit const CopyKernels SW_ISA::copy_kernels{move,         flip_bits,       mirror,        convert,
                                                 round_to_odd, transpose_block, split,         restride,
                                                 pad_to_words, pair_rows,       join_four_rows};

}  // namespace stridewise::impl
