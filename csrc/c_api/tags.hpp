// Format tags, whose numbers differ between MKL-DNN 1.0, oneDNN 2.x and the C++ API.
#pragma once

#include "c_api/boundary.hpp"
#include "stridewise/format_tags.hpp"

// clang-format off

/// The tags that both C prefixes have.
#define SW_COMMON_TAGS(X) \
  X(a) X(ab) X(abc) X(abcd) X(abcde) X(abcdef) X(abdec) X(acb) X(acbde) X(acdb) X(acdeb) X(ba) X(bac) \
  X(bacd) X(bca) X(bcda) X(bcdea) X(cba) X(cdba) X(cdeba) X(decab) X(aBc8b) X(aBc16b) X(aBcd8b) \
  X(aBcd16b) X(aBcde8b) X(aBcde16b)

/// Those that came after MKL-DNN 1.0.
#define SW_LATER_TAGS(X) \
  X(acbd) X(abcdefg) X(abcdefgh) X(abcdefghi) X(abcdefghij) X(abcdefghijk) X(abcdefghijkl) X(abdc) \
  X(acbdef) X(bacde) X(dcab) X(defcab)

// clang-format on

namespace stridewise::c_api {

[[noreturn]] inline void decline_tag(int tag) {
  decline("tag: got ", tag, "; expected one that our header names");
}

}  // namespace stridewise::c_api
