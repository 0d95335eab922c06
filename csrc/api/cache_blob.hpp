// Saving a problem with its plan, and restoring them.
#pragma once

#include <optional>

#include "api/objects.hpp"
#include "api/serialise.hpp"

namespace stridewise::impl {

inline constexpr serialise::Envelope kCacheBlob{"SWCB", "cache_blob"};

struct BlobContents {
  AnyProblem problem;
  /// Absent if its version or fields are not this release's.
  std::optional<AnyPlan> plan;
  bool tuned_layouts = false;
};

serialise::ByteVector blob_of(const AnyProblem& problem, const Choice& choice);

/// The problem's key in the store of plans: equal problems give equal bytes.
serialise::ByteVector key_of(const AnyProblem& problem);

/// Raises unless the blob is sound and its problem valid.
BlobContents open_blob(const serialise::ByteVector& blob);

/// The stored plan, if this CPU, release and policy would consider it.
std::optional<Choice> stored_choice(const BlobContents& contents, const Cpu& host,
                                    convolution::Policy policy);

}  // namespace stridewise::impl
