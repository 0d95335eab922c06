// The instruction sets that kernels are built for, and the way from one to its kernels.
#pragma once

namespace stridewise::impl {

/// Stored in cache blobs: the values never change.
enum class Isa { portable = 0, avx2 = 1, avx512 = 2 };

constexpr int vector_bytes(Isa isa) { return 16 << static_cast<int>(isa); }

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
#else
#define SW_DECLARE_KERNELS(Table, name) \
  namespace portable {                  \
  extern const Table name;              \
  }                                     \
  inline const Table& name(Isa) { return portable::name; }
#endif
