// What a convolution makes of its weights before it runs.
#pragma once

#include <atomic>

#include "arrays/operand.hpp"

namespace stridewise::impl {

/// Its list only grows, and takes no lock, which a forked child could inherit.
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

/// For weights that start with the axes of so many outputs: the largest sum of magnitudes in an output, or -1
/// unless all are integers.
double integer_gain(const Operand& weights, int64_t outputs, const WeightCache* cache);

double largest_magnitude(const Operand& values);

}  // namespace arrays
}  // namespace stridewise::impl
