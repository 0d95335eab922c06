#include "stridewise/services.h"

#include <array>
#include <string_view>

#include "stridewise/engine.hpp"

namespace {

struct Level {
  int number;
  const char* name;
};

/// Each of oneDNN's instruction sets allows the last of these that is not above it.
#if defined(__x86_64__)
constexpr std::array<Level, 5> kLevels{
    {{0x1, "portable"}, {0x7, "avx2"}, {0xf, "avx2_vnni"}, {0x27, "avx512_base"}, {0x67, "avx512"}}};
#endif

}  // namespace

using stridewise::status;

int stridewise_v3_set_verbose(int level) { return static_cast<int>(stridewise::set_verbose(level)); }

#if defined(__x86_64__)

int stridewise_v3_set_max_cpu_isa(int isa) {
  const char* name = nullptr;
  for (const Level& level : kLevels) name = isa == 0 || isa >= level.number ? level.name : name;
  if (name == nullptr) return static_cast<int>(status::invalid_arguments);
  stridewise::set_max_isa(name);
  return static_cast<int>(status::success);
}

int stridewise_v3_get_effective_cpu_isa() {
  try {
    const std::string_view name = stridewise::impl::isa_name();
    for (const Level& level : kLevels) {
      if (name == level.name) return std::min(level.number, 0x27);
    }
  } catch (const stridewise::error&) {  // NOLINT(bugprone-empty-catch): the first plan reports a bad setting.
  }
  return 0;
}

#else

int stridewise_v3_set_max_cpu_isa(int isa) {
  return static_cast<int>(isa == 0 ? status::success : status::unimplemented);
}

int stridewise_v3_get_effective_cpu_isa() { return 0; }

#endif
