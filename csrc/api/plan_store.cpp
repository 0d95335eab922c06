#include "api/plan_store.hpp"

#include <cmath>
#include <cstdlib>
#include <map>
#include <utility>

#include "api/cache_blob.hpp"
#include "api/tune.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/immortal.hpp"
#include "stridewise/detail/tuning.hpp"

namespace stridewise {
namespace impl {
namespace {

using serialise::ByteVector;

constexpr serialise::Envelope kPlanFile{"SWPL", "plans", 16 << 20};

constinit thread_local bool default_plans_only = false;

enum PlanFileTag { kBlob = 1, kDefaultSeconds = 2, kSeconds = 3 };

ByteVector file_of(std::span<const stored_plan> plans) {
  serialise::RecordWriter writer(kPlanFile);
  for (const stored_plan& plan : plans) {
    writer.record(kBlob, plan.cache_blob);
    writer.record(kDefaultSeconds, plan.default_seconds);
    writer.record(kSeconds, plan.seconds);
  }
  ByteVector file = writer.seal();
  if (file.size() > kPlanFile.most_bytes)
    refuse("plans: got ", plans.size(), " in ", file.size(), " bytes; expected at most ",
           kPlanFile.most_bytes, " bytes");
  return file;
}

struct StoreEntry {
  explicit StoreEntry(stored_plan stored)
      : plan(std::move(stored)), key(key_of(open_blob(plan.cache_blob).problem)) {}

  stored_plan plan;
  ByteVector key;
};

std::vector<StoreEntry> entries_in(const ByteVector& file) {
  if (std::string_view(reinterpret_cast<const char*>(file.data()), file.size()).starts_with(kCacheBlob.magic))
    return {StoreEntry({file})};
  serialise::RecordReader reader(kPlanFile, file);
  std::vector<StoreEntry> entries;
  while (auto blob = reader.next(kBlob)) {
    stored_plan plan;
    blob->read(plan.cache_blob);
    reader.record(kDefaultSeconds, plan.default_seconds);
    reader.record(kSeconds, plan.seconds);
    entries.emplace_back(std::move(plan));
  }
  reader.finish();
  return entries;
}

std::filesystem::path path_named(const std::string& name) {
  if (name.find('\0') != std::string::npos) refuse("path: got a null character; expected a file's name");
#ifdef _WIN32  // Elsewhere a name is any bytes.
  return std::u8string(name.begin(), name.end());
#else
  return name;
#endif
}

/// Reads one byte past the limit, so that an oversized file is refused and not silently truncated.
ByteVector contents_at(const std::string& path) {
  return read_file(path_named(path), kPlanFile.most_bytes + 1);
}

struct Tuner {
  /// Null if STRIDEWISE_TUNE started it.
  const tuning* owner;
  double seconds;
  tuning::watcher watch;
};

struct PlanStore {
  void add(std::vector<StoreEntry> added) {
    for (StoreEntry& entry : added) {
      // A duplicate replaces the old copy, and so becomes the newest.
      std::vector<int64_t>& own = by_problem[entry.key];
      std::erase_if(own, [&](int64_t age) {
        return plans.at(age).cache_blob == entry.plan.cache_blob && plans.erase(age) > 0;
      });
      own.push_back(++version);
      plans.emplace(own.back(), std::move(entry.plan));
    }
    is_idle = false;
  }

  /// The newest first.
  [[nodiscard]] std::vector<ByteVector> blobs_for(const ByteVector& key) const {
    std::vector<ByteVector> blobs;
    if (const auto own = by_problem.find(key); own != by_problem.end()) {
      for (const int64_t age : own->second) blobs.insert(blobs.begin(), plans.at(age).cache_blob);
    }
    return blobs;
  }

  void read_settings() {
    const std::string path(environment("STRIDEWISE_PLANS")), time(environment("STRIDEWISE_TUNE"));
    char* end = nullptr;
    const double seconds = std::strtod(time.c_str(), &end);
    if (*end != '\0' || !(seconds >= 0 && seconds < HUGE_VAL))
      refuse("STRIDEWISE_TUNE: got \"", time, "\"; expected the seconds for each problem");
    try {
      if (!path.empty()) add(entries_in(contents_at(path)));
    } catch (const error& failure) {
      raise(failure.status, concat("STRIDEWISE_PLANS: ", failure.what()));
    }
    if (!time.empty()) tuners.insert(tuners.begin(), {nullptr, seconds, {}}), is_idle = false;
    has_settings = true;
  }

  std::mutex mutex;
  /// Keyed by the `version` at which each was added, so the oldest comes first.
  std::map<int64_t, stored_plan> plans;
  std::map<ByteVector, std::vector<int64_t>> by_problem;
  std::vector<Tuner> tuners;
  // These are read without the mutex.
  std::atomic<int64_t> version = 0;
  std::atomic<bool> has_settings = false, is_idle = true;
};

PlanStore& store() {
  PlanStore& only = immortal<PlanStore>();
  if (only.has_settings) return only;
  const std::lock_guard lock(only.mutex);
  if (!only.has_settings) only.read_settings();
  return only;
}

template <class Body>
auto locked(PlanStore& own, Body&& body) {
  const std::lock_guard lock(own.mutex);
  return body(own);
}

std::optional<Choice> stored(const ByteVector& key, const Cpu& cpu, convolution::Policy policy) {
  for (const ByteVector& blob : locked(store(), [&](const PlanStore& own) { return own.blobs_for(key); })) {
    if (auto choice = stored_choice(open_blob(blob), cpu, policy)) return choice;
  }
  return std::nullopt;
}

/// Tunes, and adds the plan. `stridewise tune` follows and collects the work of any number of processes
/// through a folder, which gets a file for each plan as soon as that is known.
Choice tune_and_store(const PrimitiveDesc& pd, const Tuner& tuner) {
  const auto report = [](const std::string& name, const ByteVector& contents) {
    // The folder no longer exists if this process has outlived the command.
    const std::filesystem::path folder = environment("STRIDEWISE_TUNE_FOLDER");
    if (std::error_code unknown; std::filesystem::exists(folder, unknown))
      replace_file(folder / name, contents);
  };
  report("started", {});
  const Tuned tuned = tune(pd, tuner.seconds, true, tuner.watch);
  const stored_plan plan{blob_of(pd.problem, tuned.choice), tuned.seconds_before, tuned.seconds};
  // Some problems of the one-line calls fail validation when read from a blob. They keep the default plan.
  std::vector<StoreEntry> entries;
  attempt(true, [&] { entries.emplace_back(plan); });
  if (entries.empty()) return pd.choice;
  // If another thread stored a plan meanwhile, use that one, so that all primitives give the same bits.
  if (const auto rival = stored(entries[0].key, pd.cpu, pd.policy)) return *rival;
  locked(store(), [&](PlanStore& own) { own.add(std::move(entries)); });
  report(unique_name() + ".plans", file_of({&plan, 1}));
  return tuned.choice;
}

}  // namespace

std::optional<Choice> stored_or_tuned(const AnyProblem& problem, const Cpu& cpu, convolution::Policy policy) {
  if (store().is_idle || default_plans_only) return std::nullopt;
  if (auto choice = stored(key_of(problem), cpu, policy)) return choice;
  const std::vector<Tuner> tuners = locked(store(), [](const PlanStore& own) { return own.tuners; });
  if (tuners.empty()) return std::nullopt;
  return tune_and_store({problem, {plans_for(problem, cpu, policy).front()}, cpu, policy, {}}, tuners.back());
}

int64_t plan_store_version() { return store().version; }

DefaultPlansOnly::DefaultPlansOnly() : previous_(std::exchange(default_plans_only, true)) {}

DefaultPlansOnly::~DefaultPlansOnly() { default_plans_only = previous_; }

}  // namespace impl

using impl::locked;
using impl::PlanStore;

tuning::tuning(double seconds, watcher watch) {
  impl::check_tuning_time(seconds);
  locked(impl::store(), [&](PlanStore& store) {
    store.tuners.push_back({this, seconds, std::move(watch)});
    store.is_idle = false;
    ++store.version;
  });
}

tuning::~tuning() {
  locked(impl::immortal<PlanStore>(), [&](PlanStore& store) {
    std::erase_if(store.tuners, [&](const impl::Tuner& tuner) { return tuner.owner == this; });
    store.is_idle = store.tuners.empty() && store.plans.empty();
  });
}

std::vector<stored_plan> stored_plans() {
  return locked(impl::store(), [](const PlanStore& store) {
    std::vector<stored_plan> all;
    for (const auto& [age, plan] : store.plans) all.push_back(plan);
    return all;
  });
}

std::vector<std::uint8_t> export_plans() { return impl::file_of(stored_plans()); }

void import_plans(const stable::list<std::uint8_t>& contents) {
  std::vector<impl::StoreEntry> entries = impl::entries_in(contents);
  locked(impl::store(), [&](PlanStore& store) { store.add(std::move(entries)); });
}

void save_plans(const stable::text& path) {
  impl::replace_file(impl::path_named(stable::string_of(path)), export_plans());
}

void load_plans(const stable::text& path) { import_plans(impl::contents_at(stable::string_of(path))); }

void forget_plans() {
  locked(impl::store(), [](PlanStore& store) {
    store.plans.clear();
    store.by_problem.clear();
    store.is_idle = store.tuners.empty();
    ++store.version;
  });
}

}  // namespace stridewise
