// A program for oneDNN v3, with the habits that such programs have. It knows nothing of stridewise.
#include <iostream>
#include <numeric>

#include "dnnl_debug.h"
#include "oneapi/dnnl/dnnl.hpp"

#if DNNL_GPU_RUNTIME == DNNL_RUNTIME_OCL || DNNL_CPU_RUNTIME == DNNL_RUNTIME_SYCL || \
    DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_TBB
#error This would pull in the headers of another runtime.
#endif

using namespace dnnl;
using tag = memory::format_tag;
using dt = memory::data_type;

// Names of the program's own.
const int num_threads = 1, isa = 2;

int main() {
  engine eng(engine::kind::cpu, 0);
  oneapi::dnnl::stream s(eng);
  std::vector<float> image(2 * 4 * 4), kernel(2 * 2 * 3 * 3, 1.f), scales{1.f, 0.25f};
  std::iota(image.begin(), image.end(), -12.f);
  memory user_src({{1, 2, 4, 4}, dt::f32, tag::nchw}, eng, image.data());
  memory user_weights({{2, 2, 3, 3}, dt::f32, tag::oihw}, eng, kernel.data());

  post_ops ops;
  ops.append_eltwise(algorithm::eltwise_relu, 0.f, 0.f);
  primitive_attr attr;
  attr.set_post_ops(ops);
  attr.set_scratchpad_mode(scratchpad_mode::user);
  auto any = memory::desc({1, 2, 4, 4}, dt::f32, tag::any);
  auto conv_pd = convolution_forward::primitive_desc(
      eng, prop_kind::forward_inference, algorithm::convolution_direct, any,
      memory::desc({2, 2, 3, 3}, dt::f32, tag::any), any, {1, 1}, {1, 1}, {1, 1}, attr);

  std::vector<primitive> net;
  std::vector<std::unordered_map<int, memory>> args;
  auto as_wanted = [&](memory given, const memory::desc& wanted) {
    if (given.get_desc() == wanted) return given;
    memory copy(wanted, eng);
    net.push_back(reorder(given, copy));
    args.push_back({{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, copy}});
    return copy;
  };
  memory src = as_wanted(user_src, conv_pd.src_desc()),
         weights = as_wanted(user_weights, conv_pd.weights_desc());
  memory filtered(conv_pd.dst_desc(), eng), scratchpad(conv_pd.scratchpad_desc(), eng);
  net.push_back(convolution_forward(conv_pd));
  args.push_back({{DNNL_ARG_SRC, src},
                  {DNNL_ARG_WEIGHTS, weights},
                  {DNNL_ARG_DST, filtered},
                  {DNNL_ARG_SCRATCHPAD, scratchpad}});

  auto pool_pd = pooling_forward::primitive_desc(
      eng, prop_kind::forward_inference, algorithm::pooling_max, filtered.get_desc(),
      memory::desc({1, 2, 2, 2}, dt::f32, tag::any), {2, 2}, {2, 2}, {0, 0}, {0, 0}, {0, 0});
  memory pooled(pool_pd.dst_desc(), eng);
  net.push_back(pooling_forward(pool_pd));
  args.push_back({{DNNL_ARG_SRC, filtered}, {DNNL_ARG_DST, pooled}});

  auto resize_pd =
      resampling_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::resampling_nearest,
                                         std::vector<float>{1.f, 2.f}, pooled.get_desc());
  memory resized(resize_pd.dst_desc(), eng), bytes({{1, 2, 2, 4}, dt::s8, tag::nchw}, eng);
  net.push_back(resampling_forward(resize_pd));
  args.push_back({{DNNL_ARG_SRC, pooled}, {DNNL_ARG_DST, resized}});

  primitive_attr quantise;
  quantise.set_scales_mask(DNNL_ARG_SRC, 1 << 1);
  net.push_back(reorder(reorder::primitive_desc(eng, resized.get_desc(), eng, bytes.get_desc(), quantise)));
  args.push_back({{DNNL_ARG_SRC, resized},
                  {DNNL_ARG_DST, bytes},
                  {DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, memory({{2}, dt::f32, tag::x}, eng, scales.data())}});

  for (size_t i = 0; i < net.size(); ++i) net.at(i).execute(s, args.at(i));
  s.wait();
  for (size_t i = 0; i < bytes.get_desc().get_size(0); ++i)
    std::cout << int{static_cast<int8_t*>(bytes.get_data_handle(0))[i]} << ' ';

  std::cout << engine::get_count(engine::kind::gpu)
            << (user_src.get_desc() == memory::desc({1, 2, 4, 4}, dt::f32, {32, 16, 4, 1}))
            << version()->major << num_threads + isa;
  try {
    memory::desc({1, 2}, dt::f32, tag::nchw);
  } catch (const dnnl::error& e) {
    std::cout << ' ' << dnnl_status2str(e.status) << ' ' << e.status << (e.status == dnnl_unimplemented);
  }
}
