// What libstridewise_c needs to check a request without tuning it. No part of the public API.
#pragma once

#include "../types.hpp"

namespace stridewise::impl {

/// While it lives, descriptors made on this thread get the default plan: none is looked up, tuned or stored.
class STRIDEWISE_API DefaultPlansOnly {
 public:
  DefaultPlansOnly();
  ~DefaultPlansOnly();
  DefaultPlansOnly(const DefaultPlansOnly&) = delete;
  DefaultPlansOnly& operator=(const DefaultPlansOnly&) = delete;

 private:
  bool previous_;
};

}  // namespace stridewise::impl
