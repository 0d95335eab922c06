#include "arrays/cache.hpp"

#include <cstring>
#include <deque>
#include <mutex>
#include <string_view>
#include <typeinfo>
#include <unordered_map>

#include "api/fields.hpp"
#include "api/plan_store.hpp"
#include "base/immortal.hpp"
#include "stridewise/arrays.hpp"
#include "window/piece.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

constexpr size_t kMostPlans = 1024;
constexpr int64_t kMostBytes = 64 << 20;
/// A primitive's tables grow with its spatial sizes. This is an upper estimate for one position.
constexpr int64_t kBytesPerPosition = 128;

/// A problem's fields as raw bytes. Faster to build than a blob, and on the stack unless it is long.
class CacheKey {
 public:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_same_v<T, TensorDesc>) {
      add(std::array{value.rank, static_cast<int>(value.type), static_cast<int>(value.format)});
      for (int axis = 0; axis < value.rank; ++axis) add(std::array{value.dims[axis], value.strides[axis]});
    } else if constexpr (Structure<T>) {
      T::fields(value, [this](int, const char*, const auto& field) { this->add(field); });
    } else if constexpr (GrowableList<T>) {
      add(value.size());
      for (const auto& element : value) add(element);
    } else {
      if (size_ + sizeof value > room_.size()) grow();
      std::memcpy(&room_[size_], &value, sizeof value);
      size_ += sizeof value;
    }
  }

  [[nodiscard]] std::string_view view() const { return {room_.data(), size_}; }

 private:
  void grow() {
    if (long_.empty()) long_ = view();
    long_.resize(2 * room_.size());
    room_ = long_;
  }

  std::array<char, 1024> short_;
  std::string long_;
  std::span<char> room_ = short_;
  size_t size_ = 0;
};

/// FIFO eviction. Once full, it admits a key only on its second miss. One-off shapes, such as random crops,
/// then do not evict a model's primitives, and their tables reuse memory that is still in the CPU's caches.
class PrimitiveCache {
 public:
  /// Primitives that were made before the store of plans last changed are forgotten.
  SharedPrimitive find(std::string_view key, int64_t store_version) {
    const std::lock_guard lock(mutex);
    if (store_version > store_version_) drop_all(), store_version_ = store_version;
    const auto found = primitives_.find(key);
    return found == primitives_.end() ? nullptr : found->second;
  }

  void add(std::string_view key, const SharedPrimitive& primitive, int64_t bytes, int64_t store_version) {
    const std::lock_guard lock(mutex);
    if (store_version != store_version_) return;
    if (entries_.size() == kMostPlans || bytes_ + bytes + std::ssize(key) > kMostBytes) {
      const size_t hash = std::hash<std::string_view>()(key);
      auto& set = seen_once_[hash % seen_once_.size()];
      if (std::ranges::count(set, static_cast<uint32_t>(hash >> 32)) == 0) {
        std::ranges::rotate(set, set.end() - 1);
        set[0] = static_cast<uint32_t>(hash >> 32);
        return;
      }
    }
    if (primitives_.contains(key)) return;
    entries_.push_back({std::string(key), bytes + std::ssize(key)});
    bytes_ += entries_.back().bytes;
    primitives_.emplace(entries_.back().key, primitive);
    while (entries_.size() > kMostPlans || bytes_ > kMostBytes) drop_oldest();
  }

  void clear() {
    const std::lock_guard lock(mutex);
    drop_all();
  }

  std::mutex mutex;

 private:
  struct CacheEntry {
    std::string key;
    int64_t bytes;
  };

  void drop_oldest() {
    primitives_.erase(entries_.front().key);
    bytes_ -= entries_.front().bytes;
    entries_.pop_front();
  }

  void drop_all() {
    while (!entries_.empty()) drop_oldest();
    seen_once_ = {};
  }

  int64_t store_version_ = 0;
  /// Oldest first. They own the strings that the keys of `primitives_` view.
  std::deque<CacheEntry> entries_;
  std::unordered_map<std::string_view, SharedPrimitive> primitives_;
  int64_t bytes_ = 0;
  /// A set-associative table of the hashes of keys that missed while the cache was full, newest first.
  std::array<std::array<uint32_t, 8>, kMostPlans / 8> seen_once_{};
};

int64_t table_bytes(const PrimitiveDesc& pd) {
  int64_t positions = 0;
  for (const Slot& slot : pd.slots) {
    for (int axis = 2; axis < slot.desc.rank; ++axis) positions += slot.desc.dims[axis];
  }
  return std::min(kBytesPerPosition * positions, window::kMostKeptBytes);
}

/// `flipped` is the source, if it keeps negative strides.
[[gnu::noinline]] SharedPrimitive make_and_keep(AnyProblem problem, const Operand* flipped, const Cpu& cpu,
                                                convolution::Policy policy, std::string_view key,
                                                int64_t store_version) {
  validate(problem);
  std::optional<Choice> choice = stored_or_tuned(problem, cpu, policy);
  // Descriptors refuse negative strides, but the operations that read a source take them.
  for (int axis = 0; flipped && axis < flipped->given.rank; ++axis) {
    if (flipped->given.strides[axis] < 0)
      std::visit([&](auto& own) { own.src.strides[axis] *= -1; }, problem);
  }
  if (choice && flipped &&
      std::ranges::count(plans_for(problem, limited(cpu, isa_of(choice->plan)), policy), choice->plan) == 0)
    choice.reset();
  if (!choice) choice = {plans_for(problem, cpu, policy).front()};
  auto made = std::make_shared<const Primitive>(
      std::make_shared<PrimitiveDesc>(std::move(problem), *choice, cpu, policy, Modes{}));
  immortal<PrimitiveCache>().add(key, made, table_bytes(*made->desc), store_version);
  return made;
}

}  // namespace

template <class Problem>
SharedPrimitive primitive_for(const Problem& request, const Operand* source, convolution::Policy policy) {
  const Cpu cpu = host_cpu();
  const bool is_flipped = source != nullptr && source->stays_flipped;
  CacheKey key;
  key.add(&typeid(Problem));
  key.add(planner_settings(cpu, policy));
  key.add(request);
  if (is_flipped) key.add(source->given);
  const int64_t store_version = plan_store_version();
  if (SharedPrimitive found = immortal<PrimitiveCache>().find(key.view(), store_version)) return found;

  return make_and_keep(request, is_flipped ? source : nullptr, cpu, policy, key.view(), store_version);
}

template SharedPrimitive primitive_for(const reorder::Problem&, const Operand*, convolution::Policy);
template SharedPrimitive primitive_for(const eltwise::Problem&, const Operand*, convolution::Policy);
template SharedPrimitive primitive_for(const resampling::Problem&, const Operand*, convolution::Policy);
template SharedPrimitive primitive_for(const pooling::Problem&, const Operand*, convolution::Policy);
template SharedPrimitive primitive_for(const convolution::Problem&, const Operand*, convolution::Policy);
template SharedPrimitive primitive_for(const separable::Problem&, const Operand*, convolution::Policy);

}  // namespace impl::arrays

void clear_cache() { impl::immortal<impl::arrays::PrimitiveCache>().clear(); }

}  // namespace stridewise
