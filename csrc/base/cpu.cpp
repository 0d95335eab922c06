#include "base/cpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/error.hpp"
#include "stridewise/runtime.hpp"

namespace stridewise {
namespace impl {
namespace {

/// The caps, in rising order. The first three match `Isa`, and the last adds the extras.
constexpr std::array<const char*, 4> kLevels{"portable", "avx2", "avx512_base", "avx512"};
constexpr int kWithExtras = 3;

constexpr int kUnset = -1;
constinit std::atomic<int> chosen_cap{kUnset};

#if defined(__x86_64__)

struct Leaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// Zeros for a leaf that the CPU lacks.
Leaf cpuid(unsigned number, unsigned subleaf = 0) {
  Leaf leaf;
  __get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

bool has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// The register sets that the operating system saves.
unsigned saved_registers() {
  unsigned low = 0, high = 0;
  if (has(cpuid(1).ecx, bit_OSXSAVE)) asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

/// Not sysconf: on AMD it adds up the L3 caches of the whole socket, of which a core can use only one.
void read_caches(Cpu& cpu, unsigned leaf_number) {
  constexpr unsigned kMostCaches = 8, kNone = 0, kInstructions = 2;
  for (unsigned i = 0; i < kMostCaches; ++i) {
    const Leaf leaf = cpuid(leaf_number, i);
    const unsigned type = leaf.eax & 31, level = leaf.eax >> 5 & 7;
    if (type == kNone) break;
    if (type == kInstructions) continue;
    const int64_t ways = (leaf.ebx >> 22) + 1, partitions = (leaf.ebx >> 12 & 0x3ff) + 1;
    const int64_t line = (leaf.ebx & 0xfff) + 1, sets = int64_t{leaf.ecx} + 1;
    const int64_t bytes = ways * partitions * line * sets;
    if (level == 2) cpu.l2_bytes = bytes;
    if (level == 3) cpu.l3_bytes = bytes;
  }
}

Cpu detect() {
  constexpr unsigned kYmmState = 0x6, kZmmState = 0xe6;
  const bool amd = cpuid(0).ebx == signature_AMD_ebx;
  const Leaf features = cpuid(7);
  Cpu cpu;
  read_caches(cpu, amd ? 0x8000001d : 4);
  if (!has(saved_registers(), kYmmState) || !has(cpuid(1).ecx, bit_AVX | bit_FMA | bit_F16C) ||
      !has(features.ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return cpu;
  }
  cpu.isa = Isa::avx2;
  if (!has(saved_registers(), kZmmState) ||
      !has(features.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) {
    return cpu;
  }
  cpu.isa = Isa::avx512;
  cpu.vnni = has(features.ecx, bit_AVX512VNNI);
  cpu.bf16 = features.eax >= 1 && has(cpuid(7, 1).eax, bit_AVX512BF16);
  cpu.fast_bf16 = cpu.bf16 && amd;
  return cpu;
}

#else

Cpu detect() { return {}; }

#endif

const Cpu& uncapped_cpu() {
  static const Cpu cpu = detect();
  return cpu;
}

int level_of(const Cpu& cpu) { return cpu.vnni || cpu.bf16 ? kWithExtras : static_cast<int>(cpu.isa); }

int level_named(std::string_view name, const char* what) {
  const auto found = std::ranges::find(kLevels, name);
  if (found == kLevels.end()) {
    refuse(what, ": got \"", name, "\", expected \"portable\", \"avx2\", \"avx512_base\" or \"avx512\"");
  }
  return static_cast<int>(found - kLevels.begin());
}

int current_cap() {
  if (const int cap = chosen_cap.load(std::memory_order_relaxed); cap != kUnset) return cap;
  static const int from_environment = [] {
    const char* name = std::getenv("STRIDEWISE_MAX_ISA");
    return name != nullptr && *name != '\0' ? level_named(name, "STRIDEWISE_MAX_ISA") : kWithExtras;
  }();
  return from_environment;
}

}  // namespace

Cpu host_cpu() {
  Cpu cpu = uncapped_cpu();
  if (const int cap = current_cap(); cap < kWithExtras) {
    cpu.isa = std::min(cpu.isa, static_cast<Isa>(cap));
    cpu.vnni = cpu.bf16 = cpu.fast_bf16 = false;
  }
  return cpu;
}

}  // namespace impl

std::string isa() { return impl::kLevels[impl::level_of(impl::host_cpu())]; }

void set_max_isa(const std::string& name) { impl::chosen_cap = impl::level_named(name, "ISA name"); }

std::vector<std::string> supported_isas() {
  return {impl::kLevels.begin(), impl::kLevels.begin() + impl::level_of(impl::uncapped_cpu()) + 1};
}

}  // namespace stridewise
