#include "base/affinity.hpp"

#include <thread>

#if defined(__linux__)
#include <dlfcn.h>
#include <link.h>
#include <sched.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <new>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#endif

namespace stridewise::impl {

#if defined(__linux__)

namespace {

using CpuSet = std::set<int>;

/// Empty if the system does not say.
CpuSet own_affinity() {
  // The kernel refuses a mask that is shorter than its own, and one cpu_set_t holds only 1,024 CPUs.
  constexpr std::size_t kMostSets = 1024;
  std::vector<cpu_set_t> mask(1);
  const auto bytes = [&] { return mask.size() * sizeof(cpu_set_t); };
  while (sched_getaffinity(0, bytes(), mask.data()) != 0) {
    if (errno != EINVAL || mask.size() == kMostSets) return {};
    mask.resize(2 * mask.size());
  }
  CpuSet cpus;
  for (std::size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes(), mask.data())) cpus.insert(static_cast<int>(cpu));
  }
  return cpus;
}

/// Wheels bring copies of their own, with names such as libgomp-a34b3233.so.1.
std::vector<std::string> loaded_libgomps() {
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info* library, std::size_t, void* found) noexcept {
    try {
      if (std::string_view(library->dlpi_name).find("libgomp") != std::string_view::npos)
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    } catch (const std::bad_alloc&) {
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(note, &paths);
  return paths;
}

/// If this libgomp bound the calling thread to `own`, the CPUs of all its places; otherwise none. It made its
/// places from the affinity that it found on loading, so they lie within a user's `taskset`.
CpuSet cpus_of_places(void* libgomp, const CpuSet& own) {
  const auto place_count = reinterpret_cast<int (*)()>(dlsym(libgomp, "omp_get_num_places"));
  const auto place_size = reinterpret_cast<int (*)(int)>(dlsym(libgomp, "omp_get_place_num_procs"));
  const auto place_cpus = reinterpret_cast<void (*)(int, int*)>(dlsym(libgomp, "omp_get_place_proc_ids"));
  const auto in_parallel = reinterpret_cast<int (*)()>(dlsym(libgomp, "omp_in_parallel"));
  // LLVM's runtime can be installed under libgomp's name, and binds a thread that merely asks about places.
  const bool is_llvm = dlsym(libgomp, "__kmpc_fork_call") != nullptr;
  if (is_llvm || !place_count || !place_size || !place_cpus || !in_parallel) return {};
  CpuSet all;
  bool bound = false;
  for (int place = 0; place < place_count(); ++place) {
    std::vector<int> cpus(place_size(place));
    place_cpus(place, cpus.data());
    all.insert(cpus.begin(), cpus.end());
    // Outside its teams, libgomp uses only the first place. Any other affinity is the user's own.
    if ((place == 0 || in_parallel() != 0) && CpuSet(cpus.begin(), cpus.end()) == own) bound = true;
  }
  return bound ? all : CpuSet{};
}

/// `own`, with the CPUs that OpenMP's binding took from it.
CpuSet before_openmp_binding(const CpuSet& own) {
  CpuSet cpus = own;
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!is_set("OMP_PROC_BIND") && !is_set("OMP_PLACES") && !is_set("GOMP_CPU_AFFINITY")) return cpus;
  for (const std::string& path : loaded_libgomps()) {
    const std::unique_ptr<void, int (*)(void*)> libgomp(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                                        dlclose);
    if (libgomp) cpus.merge(cpus_of_places(libgomp.get(), own));
  }
  return cpus;
}

}  // namespace

int allowed_cpu_count() {
  const CpuSet cpus = before_openmp_binding(own_affinity());
  return static_cast<int>(cpus.empty() ? std::thread::hardware_concurrency() : cpus.size());
}

void undo_openmp_binding(pthread_t thread) {
  const CpuSet own = own_affinity(), cpus = before_openmp_binding(own);
  if (cpus == own) return;
  std::vector<cpu_set_t> mask(*cpus.rbegin() / CPU_SETSIZE + 1);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, bytes, mask.data());
  // If the system refuses, the thread still works, on the CPUs that it inherited.
  pthread_setaffinity_np(thread, bytes, mask.data());
}

#else

int allowed_cpu_count() { return static_cast<int>(std::thread::hardware_concurrency()); }

#endif

}  // namespace stridewise::impl
