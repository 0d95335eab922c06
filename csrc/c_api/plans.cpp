// Stored plans.
#include "stridewise/plans.h"

#include <atomic>

#include "c_api/boundary.hpp"
#include "stridewise/plans.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

namespace {

constinit std::atomic<tuning*> begun = nullptr;

template <class Body>
int zero_unless_it_fails(Body&& body) {
  return guard(body) == status::success ? 0 : -1;
}

}  // namespace

int stridewise_begin_tuning(double seconds) {
  return zero_unless_it_fails([&] { delete begun.exchange(new tuning(seconds)); });
}

int stridewise_end_tuning() {
  return zero_unless_it_fails([] { delete begun.exchange(nullptr); });
}

int stridewise_save_plans(const char* path) {
  return zero_unless_it_fails([&] { save_plans(&required(path, "path")); });
}

int stridewise_load_plans(const char* path) {
  return zero_unless_it_fails([&] { load_plans(&required(path, "path")); });
}
