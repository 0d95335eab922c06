#include "arrays/weights.hpp"

#include <cmath>
#include <utility>

#include "arrays/strides.hpp"
#include "convolution/packing.hpp"
#include "stridewise/arrays.hpp"

namespace stridewise {
namespace impl {

WeightCache::~WeightCache() {
  for (Packed* entry = newest; entry != nullptr;) delete std::exchange(entry, entry->next);
}

namespace arrays {
namespace {

/// Row-major.
std::vector<double> values_of(TensorDesc desc, const void* data) {
  std::vector<double> values(element_count(desc));
  TensorDesc dense = laid_out(desc, row_major_order());
  dense.type = data_type::f64;
  copy_tensor(dense, values.data(), desc, data);
  return values;
}

}  // namespace

Operand packed(WeightCache& cache, const Operand& weights, int64_t outputs, const TensorDesc& layout,
               Isa isa) {
  for (const WeightCache::Packed* entry = cache.newest; entry != nullptr; entry = entry->next) {
    if (entry->packed == layout && entry->plain == weights.given)
      return {layout, entry->data.get(), weights.name};
  }
  auto entry = std::make_unique<WeightCache::Packed>(
      WeightCache::Packed{weights.given, layout, allocate(span_bytes(layout)),
                          integer_gain(weights, outputs, &cache), cache.newest});
  const Allocation copy = weights.taken == weights.given ? nullptr : allocate(span_bytes(weights.taken));
  if (copy) copy_tensor(weights.taken, copy.get(), weights.given, weights.data);
  convolution::pack_weights(isa, layout, entry->data.get(), weights.taken, copy ? copy.get() : weights.data);
  while (!cache.newest.compare_exchange_weak(entry->next, entry.get())) {
  }
  return {layout, entry.release()->data.get(), weights.name};
}

double integer_gain(const Operand& weights, int64_t outputs, const WeightCache* cache) {
  for (const WeightCache::Packed* entry = cache ? cache->newest.load() : nullptr; entry != nullptr;
       entry = entry->next) {
    if (entry->plain == weights.given) return entry->gain;
  }
  const auto is_whole = [](double value) {
    return std::abs(value) < 0x1p62 ? static_cast<double>(static_cast<int64_t>(value)) == value
                                    : std::isfinite(value);
  };
  // Trained weights are rarely integers, so the first one usually settles it without a copy of all.
  TensorDesc first = weights.given;
  std::fill_n(first.dims.begin(), first.rank, 1);
  if (!is_whole(values_of(first, weights.data)[0])) return -1;
  const std::vector<double> values = values_of(weights.given, weights.data);
  const int64_t terms = std::ssize(values) / outputs;
  double gain = 0;
  for (int64_t begin = 0; begin < std::ssize(values); begin += terms) {
    double sum = 0;
    for (const double value : std::span(values).subspan(begin, terms)) {
      if (!is_whole(value)) return -1;
      sum += std::abs(value);
    }
    gain = std::max(gain, sum);
  }
  return gain;
}

double largest_magnitude(const Operand& values) {
  double largest = 0;
  for (const double value : values_of(values.given, values.data))
    largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace arrays
}  // namespace impl

weight_cache::weight_cache() : contents(std::make_shared<impl::WeightCache>()) {}

int weight_cache::size() const {
  int count = 0;
  for (const impl::WeightCache::Packed* entry = contents ? contents->newest.load() : nullptr;
       entry != nullptr; entry = entry->next)
    ++count;
  return count;
}

}  // namespace stridewise
