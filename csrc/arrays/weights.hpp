// A convolution's weights: the cache of packed forms, and the bound that picks an exact accumulator.
#pragma once

#include <atomic>

#include "arrays/operand.hpp"

namespace stridewise::impl {

/// An append-only, lock-free list: a forked child could inherit a mutex while it is held.
struct WeightCache {
  struct Packed {
    TensorDesc plain, packed;
    Allocation data;
    /// Their `integer_gain`.
    double gain;
    Packed* next;
  };

  WeightCache() = default;
  WeightCache(const WeightCache&) = delete;
  WeightCache& operator=(const WeightCache&) = delete;
  ~WeightCache();

  std::atomic<Packed*> newest = nullptr;
};

namespace arrays {

/// The weights in a primitive's layout, packed on first use.
Operand packed(WeightCache& cache, const Operand& weights, int64_t outputs, const TensorDesc& layout,
               Isa isa);

/// The largest L1 norm of one output channel's weights, or -1 unless all are integers. The output channels
/// must be the leading axes.
double integer_gain(const Operand& weights, int64_t outputs, const WeightCache* cache);

double largest_magnitude(const Operand& values);

}  // namespace arrays
}  // namespace stridewise::impl
