#include "base/thread_count.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <fstream>
#include <string_view>
#include <utility>

#include "base/affinity.hpp"
#include "base/arithmetic.hpp"
#include "base/environment.hpp"
#include "stridewise/runtime.hpp"

namespace stridewise {
namespace impl {
namespace {

// 0 where none was given.
constinit std::atomic<int> process_count{0};
constinit thread_local int scoped_count = 0;
/// Whether `process_count` is the user's choice for this library.
constinit std::atomic<bool> process_count_chosen{false};

int checked_count(int count) {
  if (count < 1 || count > kMaxThreads) refuse("thread count: got ", count, ", expected 1 to ", kMaxThreads);
  return count;
}

/// 0 unless the text is a positive number. As in OpenMP, it may have a plus sign and white space around it.
int64_t parse_count(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text.remove_suffix(text.size() - (text.find_last_not_of(kSpace) + 1));
  if (text.starts_with('+')) text.remove_prefix(1);
  int64_t count = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end && count > 0 ? count : 0;
}

/// The CPUs' worth of time that one cgroup allows, under either version of the interface.
int64_t quota_of(const std::string& group) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : kMaxThreads;
}

int available_cpus() {
  int64_t count = allowed_cpu_count();
  // Each line is number:controllers:path. A quota on any ancestor binds too.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':') + 1, last = line.find(':', first);
    const std::string controllers = "," + line.substr(first, last - first) + ",";
    if (controllers != ",," && controllers.find(",cpu,") == std::string::npos) continue;
    std::string path = line.substr(last + 1) + "/";
    for (std::size_t slash = 0; (slash = path.rfind('/')) != std::string::npos;) {
      path.resize(slash);
      count = std::min(count, quota_of(path));
    }
  }
  return static_cast<int>(std::clamp<int64_t>(count, 1, kMaxThreads));
}

int default_count() {
  if (const std::string_view ours = environment("STRIDEWISE_NUM_THREADS"); !ours.empty()) {
    if (const int64_t count = parse_count(ours); count != 0 && count <= kMaxThreads) {
      process_count_chosen = true;
      return static_cast<int>(count);
    }
    refuse("STRIDEWISE_NUM_THREADS: got \"", ours, "\", expected a whole number from 1 to ", kMaxThreads);
  }
  // A list, with the outermost level first. It is not our variable, so a bad value is only ignored.
  const std::string_view levels = environment("OMP_NUM_THREADS");
  const int64_t count = parse_count(levels.substr(0, levels.find(',')));
  return count != 0 ? static_cast<int>(std::min<int64_t>(count, kMaxThreads)) : available_cpus();
}

}  // namespace

int scoped_thread_count() { return scoped_count; }

}  // namespace impl

void set_num_threads(int count) {
  impl::process_count = impl::checked_count(count);
  impl::process_count_chosen = true;
}

int get_num_threads() {
  if (impl::scoped_count != 0) return impl::scoped_count;
  // Not a static with a guard, which a child forked at the wrong moment would wait on for ever.
  if (int unset = 0; impl::process_count == unset) {
    impl::process_count.compare_exchange_strong(unset, impl::default_count());
  }
  return impl::process_count;
}

bool num_threads_were_chosen() {
  get_num_threads();  // The first call reads the environment.
  return impl::scoped_count != 0 || impl::process_count_chosen;
}

num_threads::num_threads(int count)
    : previous_(std::exchange(impl::scoped_count, impl::checked_count(count))) {}

num_threads::~num_threads() { impl::scoped_count = previous_; }

}  // namespace stridewise
