#include "base/cpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/environment.hpp"
#include "base/error.hpp"
#include "stridewise/runtime.hpp"

namespace stridewise {
namespace impl {
namespace {

constexpr std::array kLevels{
    IsaLevel{"portable", Isa::portable, false, 0x1},
#if defined(__x86_64__)
    IsaLevel{"avx2", Isa::avx2, false, 0x7},           IsaLevel{"avx2_vnni", Isa::avx2, true, 0xf},
    IsaLevel{"avx512_base", Isa::avx512, false, 0x27}, IsaLevel{"avx512", Isa::avx512, true, 0x67},
#elif defined(__aarch64__)
    IsaLevel{"neon", Isa::neon, false, 0},
#endif
};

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
  cpu.fast_streaming = cpu.cheap_masks = amd;
#ifdef SW_EMULATES_AVX_VNNI
  cpu.avx_vnni = true;
#else
  cpu.avx_vnni = features.eax >= 1 && has(cpuid(7, 1).eax, 1U << 4);
#endif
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

Cpu detect() { return {.isa = kLevels.back().isa}; }

#endif

const Cpu& uncapped_cpu() {
  static const Cpu cpu = detect();
  return cpu;
}

Cpu capped(Cpu cpu, const IsaLevel& level) {
  if (can_run(cpu.isa, level.isa)) cpu.isa = level.isa;
  if (!level.has_extras || cpu.isa != Isa::avx512) cpu.vnni = cpu.bf16 = cpu.fast_bf16 = false;
  cpu.avx_vnni &= level.has_extras;
  return cpu;
}

const IsaLevel& level_of(const Cpu& cpu) {
  const bool has_extras = cpu.isa == Isa::avx2 ? cpu.avx_vnni : cpu.vnni || cpu.bf16;
  return *std::ranges::find_if(
      kLevels, [&](const IsaLevel& level) { return level.isa == cpu.isa && level.has_extras == has_extras; });
}

int level_named(std::string_view name, const char* what) {
  const auto found = std::ranges::find_if(kLevels, [&](const IsaLevel& level) { return name == level.name; });
  if (found != kLevels.end()) return static_cast<int>(found - kLevels.begin());
  std::string names;
  for (const IsaLevel& level : kLevels)
    names += concat(names.empty() ? "" : &level == &kLevels.back() ? " or " : ", ", '"', level.name, '"');
  refuse(what, ": got \"", name, "\", expected ", names);
}

int current_cap() {
  if (const int cap = chosen_cap.load(std::memory_order_relaxed); cap != kUnset) return cap;
  static const int from_environment = [] {
    const std::string_view name = environment("STRIDEWISE_MAX_ISA");
    return !name.empty() ? level_named(name, "STRIDEWISE_MAX_ISA") : static_cast<int>(kLevels.size()) - 1;
  }();
  return from_environment;
}

}  // namespace

Cpu host_cpu() { return capped(uncapped_cpu(), kLevels[current_cap()]); }

std::span<const IsaLevel> isa_levels() { return kLevels; }

const IsaLevel& current_isa_level() { return level_of(host_cpu()); }

const char* isa_name() { return current_isa_level().name; }

std::vector<const char*> supported_isa_names() {
  std::vector<const char*> names;
  for (const IsaLevel& level : kLevels) {
    if (&level_of(capped(uncapped_cpu(), level)) == &level) names.push_back(level.name);
  }
  return names;
}

}  // namespace impl

void set_max_isa(const stable::text& name) {
  impl::chosen_cap = impl::level_named(stable::string_of(name), "ISA name");
}

}  // namespace stridewise
