// Stored plans.
#include "stridewise/plans.h"

#include <atomic>

#include "c_api/boundary.hpp"
#include "stridewise/plans.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

namespace {

constinit std::atomic<tuning*> begun = nullptr;

}  // namespace

int stridewise_begin_tuning(double seconds) {
  return guard_as_int([&] { delete begun.exchange(new tuning(seconds)); });
}

int stridewise_end_tuning() {
  return guard_as_int([] { delete begun.exchange(nullptr); });
}

int stridewise_save_plans(const char* path) {
  return guard_as_int([&] { save_plans(&required(path, "path")); });
}

int stridewise_load_plans(const char* path) {
  return guard_as_int([&] { load_plans(&required(path, "path")); });
}
