// Enumerations.
#pragma once

#include "enumerators.h"

#define STRIDEWISE_API __attribute__((visibility("default")))

namespace stridewise {

enum class status { STRIDEWISE_STATUSES(STRIDEWISE_ENUMERATOR) };
enum class data_type { undef, STRIDEWISE_DATA_TYPES(STRIDEWISE_ENUMERATOR) };
enum class prop_kind { undef, STRIDEWISE_PROP_KINDS(STRIDEWISE_ENUMERATOR) };
enum class algorithm { undef, STRIDEWISE_ALGORITHMS(STRIDEWISE_ENUMERATOR) };
/// Also spelled primitive::kind.
enum class primitive_kind { undef, STRIDEWISE_PRIMITIVE_KINDS(STRIDEWISE_ENUMERATOR) };
enum class query { undef, STRIDEWISE_QUERIES(STRIDEWISE_ENUMERATOR) };

/// Where an output sample of a resampling lies in the source, as ONNX defines it.
enum class coordinate_mode {
  half_pixel,
  align_corners,
  asymmetric,
  pytorch_half_pixel,
  half_pixel_symmetric
};

/// How nearest resampling turns a position into an index.
enum class rounding_mode { half_up, half_down, floor, ceil };

/// What a resampling filter does with taps outside the source: repeat the edge, or drop them.
enum class edge_mode { clamp, renormalize };

/// The library whose resampling conventions to follow.
enum class match_mode { none, pillow, torch, opencv };

/// What a window reads beyond the ends of its source. For a b c, as far as need be:
enum class padding_mode {
  /// 0 0 | a b c | 0 0
  zeros,
  /// c b | a b c | b a
  reflect,
  /// a a | a b c | c c
  replicate,
  /// b c | a b c | a b
  circular,
  /// b a | a b c | c b
  symmetric,
};

}  // namespace stridewise
