// Adds rows of a GEMM's results to the output pixels that they belong to. The lanes are neighbouring columns:
// the output channels of one tap, or of a line of taps. Nothing stays in registers, as destinations overlap.
#include "convolution/kernels/overlap_add.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

template <class T>
void add_rows(const OverlapAddArgs& given) {
  const OverlapAddArgs o = given;
  for (int64_t r = 0; r < o.row_count; ++r) {
    for (const Landing* landing = o.landings; landing < o.landings + o.landing_count; ++landing) {
      const T* from = static_cast<const T*>(o.products) + r * o.pitch + landing->column;
      T* to = static_cast<T*>(o.dst) + o.rows[r].dst + landing->dst;
      int64_t left = landing->length;
      for (; left >= kLanes<T>; left -= kLanes<T>, from += kLanes<T>, to += kLanes<T>)
        store(to, load(to) + load(from));
      if (left == 0) continue;
      const Part part = first_lanes(static_cast<int>(left));
      store(to, load(to, part) + load(from, part), part);
    }
  }
}

}  // namespace

constinit const OverlapKernels SW_ISA::overlap_kernels{add_rows<float>, add_rows<double>};

}  // namespace stridewise::impl::convolution
