// Settings of the whole process: threads, instruction sets and the convolution policy.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stable.hpp"
#include "types.hpp"

namespace stridewise {

/// Sets how many threads a call may use, from 1 to 1024. The default is STRIDEWISE_NUM_THREADS, else
/// OMP_NUM_THREADS, else the CPUs that affinity and the cgroup's quota allow.
STRIDEWISE_API void set_num_threads(int count);

/// How many threads a call from this thread may use.
STRIDEWISE_API int get_num_threads();

/// Whether that count comes from `set_num_threads`, a `num_threads` or STRIDEWISE_NUM_THREADS. If not, a host
/// with a thread count of its own may impose it.
STRIDEWISE_API bool num_threads_were_chosen();

/// Overrides `set_num_threads` on this thread while it lives. Destroy it on the same thread.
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

/// Runs this thread's one-line calls on `pool` while it lives. Destroy it on the same thread. Null means the
/// library's own pool.
class STRIDEWISE_API using_threadpool {
 public:
  explicit using_threadpool(threadpool* pool);
  ~using_threadpool();
  using_threadpool(const using_threadpool&) = delete;
  using_threadpool& operator=(const using_threadpool&) = delete;

 private:
  threadpool* previous_;
};

namespace impl {

STRIDEWISE_API const char* isa_name();
STRIDEWISE_API stable::vector<const char*> supported_isa_names();
STRIDEWISE_API const char* policy_name();

}  // namespace impl

/// The instruction set that new plans use. On x86-64: "portable", "avx2", "avx2_vnni", "avx512_base" or
/// "avx512", which adds whichever of VNNI and BF16 the CPU has. On AArch64: "portable" or "neon".
inline std::string isa() { return impl::isa_name(); }

/// Caps the instruction set of later plans, in place of STRIDEWISE_MAX_ISA.
STRIDEWISE_API void set_max_isa(const stable::text& name);

/// The names that this CPU can run, the least capable first.
inline std::vector<std::string> supported_isas() {
  const auto names = impl::supported_isa_names();
  return {names.begin(), names.end()};
}

/// Decides which later convolution and deconvolution descriptors may use Winograd or Fourier transforms, in
/// place of STRIDEWISE_CONVOLUTION: "default" (requests for auto), "exact" (neither auto nor direct) or
/// "fast" (both). A request for Winograd always gets it, and a descriptor keeps the policy that it was made
/// under.
STRIDEWISE_API void set_convolution_policy(const stable::text& name);

/// The policy of descriptors that this thread makes.
inline std::string get_convolution_policy() { return impl::policy_name(); }

/// Overrides `set_convolution_policy` on this thread while it lives. Destroy it on the same thread.
class STRIDEWISE_API convolution_policy {
 public:
  explicit convolution_policy(const stable::text& name);
  ~convolution_policy();
  convolution_policy(const convolution_policy&) = delete;
  convolution_policy& operator=(const convolution_policy&) = delete;

 private:
  int previous_;
};

}  // namespace stridewise
