// Prints the source zero points on which plans are timed.
#include "api/tuning_inputs.hpp"

#include <iostream>

int main() {
  using namespace stridewise;
  int32_t points[3] = {};
  impl::fill_for_tuning(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, data_type::s32, points, sizeof points);
  for (const int32_t point : points) std::cout << point << ' ';
}
