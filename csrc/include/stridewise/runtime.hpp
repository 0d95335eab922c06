// Settings of the whole process: threads and instruction sets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "types.hpp"

namespace stridewise {

/// Sets how many threads a call may use, from 1 to 1024. The default is STRIDEWISE_NUM_THREADS, else
/// OMP_NUM_THREADS, else the CPUs that affinity and the cgroup's quota allow.
STRIDEWISE_API void set_num_threads(int count);

/// How many threads a call from this thread may use.
STRIDEWISE_API int get_num_threads();

/// Overrides `set_num_threads` on this thread, until it ends on the same thread.
class STRIDEWISE_API num_threads {
 public:
  explicit num_threads(int count);
  ~num_threads();
  num_threads(const num_threads&) = delete;
  num_threads& operator=(const num_threads&) = delete;

 private:
  int previous_;
};

/// An application's own threads. A stream that is given one runs its primitives there.
class STRIDEWISE_API threadpool {
 public:
  virtual ~threadpool() = default;

  [[nodiscard]] virtual int get_num_threads() const = 0;

  /// Calls task(i, count) for each i below `count`, in any order and on any threads, and returns when all
  /// have returned. Tasks neither throw nor wait for one another.
  virtual void parallel_for(int count, const std::function<void(int, int)>& task) = 0;
};

/// The instruction set that new plans use: "portable", "avx2", "avx512_base" or "avx512", which adds
/// whichever of VNNI and BF16 the CPU has.
STRIDEWISE_API std::string isa();

/// Caps the instruction set of later plans, in place of STRIDEWISE_MAX_ISA.
STRIDEWISE_API void set_max_isa(const std::string& name);

/// The names that this CPU can run, the least capable first.
STRIDEWISE_API std::vector<std::string> supported_isas();

}  // namespace stridewise
