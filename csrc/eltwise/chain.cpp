#include "eltwise/chain.hpp"

namespace stridewise::impl::eltwise {
namespace {

void append_masked(std::vector<Link>& chain, algorithm function, const TensorDesc& tensor, int mask,
                   data_type type, void* Arguments::* member) {
  if (mask == kNoMask) return;
  chain.push_back({{PostOp::Kind::binary, function, 0, 0, {}}, masked_desc(tensor, mask, type), member});
}

}  // namespace

void append_dequantisation(std::vector<Link>& chain, const Attributes& attributes, const TensorDesc& src) {
  append_masked(chain, algorithm::binary_sub, src, attributes.src_zero_points, data_type::s32,
                &Arguments::src_zero_points);
  append_masked(chain, algorithm::binary_mul, src, attributes.src_scales, data_type::f32,
                &Arguments::src_scales);
}

void append_epilogue(std::vector<Link>& chain, const Attributes& attributes, const TensorDesc& dst) {
  int place = 0;
  for (const PostOp& op : attributes.post_ops) {
    Link link{{op.kind, op.function, op.alpha, op.beta, {}}, op.operand, nullptr, place++};
    if (op.kind == PostOp::Kind::sum) {
      // As with BLAS's beta, a scale of 0 means that the destination may hold anything.
      if (op.alpha == 0) continue;
      link.step.beta = static_cast<float>(op.zero_point);
      link.operand = dst;
      if (op.sum_type != data_type::undef) link.operand.type = op.sum_type;
      link.member = &Arguments::dst;
    }
    chain.push_back(link);
  }
  append_masked(chain, algorithm::binary_div, dst, attributes.dst_scales, data_type::f32,
                &Arguments::dst_scales);
  append_masked(chain, algorithm::binary_add, dst, attributes.dst_zero_points, data_type::s32,
                &Arguments::dst_zero_points);
}

}  // namespace stridewise::impl::eltwise
