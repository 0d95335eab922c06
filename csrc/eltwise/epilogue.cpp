#include "eltwise/epilogue.hpp"

#include "eltwise/chain.hpp"
#include "eltwise/transform.hpp"

namespace stridewise::impl {

void Epilogue::write(const Box& box, const View& values) const {
  eltwise::transform(isa, dst, box, values, steps, values.type);
}

Epilogue Epilogue::subsampled(const Index& first, const Index& step) const {
  Epilogue result{isa, dst.subsampled(first, step), steps};
  for (Step& each : result.steps) each.operand = each.operand.subsampled(first, step);
  return result;
}

Epilogue bind_epilogue(Isa isa, const Attributes& attributes, const TensorDesc& dst, void* data,
                       const Arguments& arguments) {
  std::vector<eltwise::Link> chain;
  eltwise::append_epilogue(chain, attributes, dst);
  Epilogue epilogue{isa, view_of(dst, data), {}};
  for (const eltwise::Link& link : chain) {
    Step& step = epilogue.steps.emplace_back(link.step);
    if (!link.operand.present()) continue;
    step.operand = view_of(link.operand, step.kind == PostOp::Kind::sum ? data : link.data(arguments));
    const Index size = sizes_of(link.operand);
    for (int axis = 0; axis < kAxes; ++axis) {
      if (size[axis] == 1) step.operand.strides[axis] = 0;
    }
  }
  return epilogue;
}

}  // namespace stridewise::impl
