// Moving weights into and out of the layouts that the kernels read.
#pragma once

#include "base/isa.hpp"
#include "convolution/packed_weights.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::convolution {

/// Plain weights as one phase's correlation sees them. Distances are in elements.
struct PlainWeights {
  int64_t offset = 0, group = 0, output = 0, input = 0;
  Spatial tap{};
};

PlainWeights plain_weights(const TensorDesc& plain, const Packing& packing, const FilterShape& filter,
                           const Spatial& first_tap);

/// Both descriptors have the same sizes and type; `plain` is strided and unblocked.
void pack_weights(Isa isa, const TensorDesc& packed, void* packed_data, const TensorDesc& plain,
                  const void* plain_data);

/// Gives back exactly the weights that were packed.
void unpack_weights(Isa isa, const TensorDesc& plain, void* plain_data, const TensorDesc& packed,
                    const void* packed_data);

/// Whether a descriptor that came from outside is one that `weights_desc` could have made.
bool is_sound_packing(const TensorDesc& packed);

}  // namespace stridewise::impl::convolution
