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
enum class coordinate_mode { STRIDEWISE_COORDINATE_MODES(STRIDEWISE_ENUMERATOR) };

/// How nearest resampling turns a position into an index.
enum class rounding_mode { STRIDEWISE_ROUNDING_MODES(STRIDEWISE_ENUMERATOR) };

/// What a resampling filter does with taps outside the source: repeat the edge, or drop them.
enum class edge_mode { STRIDEWISE_EDGE_MODES(STRIDEWISE_ENUMERATOR) };

/// The library whose resampling conventions to follow.
enum class match_mode { STRIDEWISE_MATCH_MODES(STRIDEWISE_ENUMERATOR) };

/// What a window reads beyond the ends of its source. For a b c, as far as need be:
///
///     zeros      0 0 | a b c | 0 0
///     reflect    c b | a b c | b a
///     replicate  a a | a b c | c c
///     circular   b c | a b c | a b
///     symmetric  b a | a b c | c b
enum class padding_mode { STRIDEWISE_PADDING_MODES(STRIDEWISE_ENUMERATOR) };

}  // namespace stridewise
