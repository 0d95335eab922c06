// The instruction sets that kernels are built for, and the way from one to its kernels.
#pragma once

namespace stridewise::impl {

/// Stored in cache blobs: the values never change.
enum class Isa { portable = 0, avx2 = 1, avx512 = 2, neon = 3 };

/// What kernels and planners may ask of an instruction set. Prefer a trait to comparing `Isa` values.
struct IsaTraits {
  const char* name;
  int vector_bytes, registers;
  /// The vectors of output channels in convolution's dense tile.
  int tile_vectors;
  /// Whether its kernels come in further, unrolled forms. Those count on FMA and on two or more 16-byte
  /// quarters.
  bool specialises;
  /// Whether mask registers make a part of a vector as cheap as the whole.
  bool has_masks;
  /// The size of the narrowest lanes that a load can skip without touching their memory.
  int narrowest_masked_load;
  /// Whether one instruction picks bytes by a vector of indices. SSE2 would move them one by one.
  bool picks_bytes;
  /// Whether one instruction picks lanes from two vectors.
  bool permutes_two_vectors;
  /// Whether it does so for 16-bit lanes too.
  bool permutes_shorts;
  /// Whether some CPUs that have it also have VNNI and BF16 at its width.
  bool may_have_extras;

  /// Whether its best way to pick narrow lanes is a shuffle of bytes within 16-byte quarters.
  [[nodiscard, gnu::always_inline]] constexpr bool shuffles_bytes() const {
    return specialises && !permutes_shorts;
  }
};

inline constexpr IsaTraits kIsaTraits[] = {
    {"portable", 16, 16, 2, false, false, 16, false, false, false, false},
    {"avx2", 32, 16, 2, true, false, 4, true, false, false, false},
    {"avx512", 64, 32, 4, true, true, 1, true, true, true, true},
    {"neon", 16, 32, 4, false, false, 16, true, false, false, false},
};

[[gnu::always_inline]] constexpr IsaTraits traits(Isa isa) { return kIsaTraits[static_cast<int>(isa)]; }

/// Whether a CPU whose best is `best` runs `isa`, which may be any number.
constexpr bool can_run(Isa best, Isa isa) {
  return isa == best || isa == Isa::portable || (isa == Isa::avx2 && best == Isa::avx512);
}

}  // namespace stridewise::impl

// Declares one constant `Table name` per ISA, and `name(isa)` to choose between them. A file under kernels/
// is compiled once per ISA, with SW_ISA naming it, and defines `constinit const Table SW_ISA::name`.
#if defined(__x86_64__)
#define SW_DECLARE_KERNELS(Table, name)                                                        \
  namespace portable {                                                                         \
  extern const Table name;                                                                     \
  }                                                                                            \
  namespace avx2 {                                                                             \
  extern const Table name;                                                                     \
  }                                                                                            \
  namespace avx512 {                                                                           \
  extern const Table name;                                                                     \
  }                                                                                            \
  inline const Table& name(Isa isa) {                                                          \
    return isa == Isa::avx512 ? avx512::name : isa == Isa::avx2 ? avx2::name : portable::name; \
  }
#elif defined(__aarch64__)
#define SW_DECLARE_KERNELS(Table, name) \
  namespace portable {                  \
  extern const Table name;              \
  }                                     \
  namespace neon {                      \
  extern const Table name;              \
  }                                     \
  inline const Table& name(Isa isa) { return isa == Isa::neon ? neon::name : portable::name; }
#else
#define SW_DECLARE_KERNELS(Table, name) \
  namespace portable {                  \
  extern const Table name;              \
  }                                     \
  inline const Table& name(Isa) { return portable::name; }
#endif
