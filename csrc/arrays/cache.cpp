#include "arrays/cache.hpp"

#include <pthread.h>

#include <cstring>
#include <deque>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "api/fields.hpp"
#include "stridewise/arrays.hpp"
#include "window/piece.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

constexpr size_t kMostPlans = 1024;
constexpr int64_t kMostBytes = 64 << 20;
/// A primitive's tables grow with its spatial sizes. This is above what any filter takes for one position.
constexpr int64_t kBytesPerPosition = 128;

/// Bytes that differ whenever the things added do.
class Key {
 public:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_same_v<T, TensorDesc>) {
      add(std::array{value.rank, static_cast<int>(value.type), static_cast<int>(value.format)});
      for (int axis = 0; axis < value.rank; ++axis) add(std::array{value.dims[axis], value.strides[axis]});
    } else if constexpr (Structure<T>) {
      T::fields(value, [this](int, const char*, const auto& field) { this->add(field); });
    } else if constexpr (List<T>) {
      add(value.size());
      for (const auto& element : value) add(element);
    } else {
      if (size_ + sizeof value > bytes_.size()) bytes_.resize(2 * bytes_.size());
      std::memcpy(&bytes_[size_], &value, sizeof value);
      size_ += sizeof value;
    }
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::string bytes_ = std::string(768, 0);
  size_t size_ = 0;
};

/// The oldest primitive makes way.
class Cache {
 public:
  /// Never destroyed, so that calls work in static destructors too.
  static Cache& instance() {
    static Cache* const only = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().mutex_.unlock(); });
      return new Cache;
    }();
    return *only;
  }

  SharedPrimitive find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = primitives_.find(key);
    return found == primitives_.end() ? nullptr : found->second;
  }

  void add(std::string_view key, const SharedPrimitive& primitive, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (primitives_.contains(key)) return;
    entries_.push_back({std::string(key), bytes + std::ssize(key)});
    bytes_ += entries_.back().bytes;
    primitives_.emplace(entries_.back().key, primitive);
    while (entries_.size() > kMostPlans || bytes_ > kMostBytes) drop_oldest();
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    while (!entries_.empty()) drop_oldest();
  }

 private:
  struct Entry {
    std::string key;
    int64_t bytes;
  };

  void drop_oldest() {
    primitives_.erase(entries_.front().key);
    bytes_ -= entries_.front().bytes;
    entries_.pop_front();
  }

  std::mutex mutex_;
  /// From the oldest. They hold the keys.
  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, SharedPrimitive> primitives_;
  int64_t bytes_ = 0;
};

int64_t table_bytes(const PrimitiveDesc& pd) {
  int64_t positions = 0;
  for (const Slot& slot : pd.slots) {
    for (int axis = 2; axis < slot.desc.rank; ++axis) positions += slot.desc.dims[axis];
  }
  return std::min(kBytesPerPosition * positions, window::kMostKeptBytes);
}

}  // namespace

SharedPrimitive primitive_for(AnyProblem problem, const Operand* source, convolution::Policy policy) {
  const Cpu cpu = host_cpu();
  const bool is_flipped = source != nullptr && source->stays_flipped;
  Key key;
  key.add(std::array<size_t, 5>{problem.index(), static_cast<size_t>(cpu.isa), cpu.vnni, cpu.bf16,
                                static_cast<size_t>(policy)});
  std::visit([&](const auto& request) { key.add(request); }, problem);
  if (is_flipped) key.add(source->given);
  if (SharedPrimitive found = Cache::instance().find(key.view())) return found;

  validate(problem);
  // Descriptors refuse negative strides, but the operations that read a source take them.
  for (int axis = 0; is_flipped && axis < source->given.rank; ++axis) {
    if (source->given.strides[axis] < 0)
      std::visit([&](auto& request) { request.src.strides[axis] *= -1; }, problem);
  }
  const Choice choice{plans_for(problem, cpu, policy).front()};
  auto made = std::make_shared<const Primitive>(
      std::make_shared<PrimitiveDesc>(std::move(problem), choice, cpu, policy, Modes{}));
  Cache::instance().add(key.view(), made, table_bytes(*made->desc));
  return made;
}

}  // namespace impl::arrays

void clear_cache() { impl::arrays::Cache::instance().clear(); }

}  // namespace stridewise
