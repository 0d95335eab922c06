// Runs a primitive that needs scratch memory, and makes its blob, at each stage of a thread's and the
// program's end. Prints the name of each stage that gets the right results.
#include <cstdio>
#include <cstdlib>
#include <stridewise/stridewise.hpp>
#include <thread>

using namespace stridewise;

void convolve(const char* stage) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc src({1, 32, 34, 34}, data_type::f32, memory::format_tag::nchw);
  const memory::desc weights({32, 32, 3, 3}, data_type::f32, memory::format_tag::oihw);
  const memory::desc dst({1, 32, 32, 32}, data_type::f32, memory::format_tag::nchw);
  const convolution_forward::primitive_desc pd(cpu, prop_kind::forward, algorithm::convolution_direct, src,
                                               weights, dst, {1, 1}, {0, 0}, {0, 0});
  const convolution_forward layer(pd, convolution_forward(pd).get_cache_blob());
  std::vector<float> ones(32 * 34 * 34, 1), result(32 * 32 * 32);
  layer.execute(stream(cpu), {{DNNL_ARG_SRC, {src, cpu, ones.data()}},
                              {DNNL_ARG_WEIGHTS, {weights, cpu, ones.data()}},
                              {DNNL_ARG_DST, {dst, cpu, result.data()}}});
  if (result == std::vector<float>(result.size(), 32 * 9)) std::puts(stage);
}

struct ConvolvesLast {
  const char* stage;
  ~ConvolvesLast() { convolve(stage); }
};

const ConvolvesLast at_end{"static"};

int main() {
  std::atexit([] { convolve("atexit"); });
  std::thread([] {
    thread_local const ConvolvesLast at_thread_end{"thread_local"};
    convolve("thread");
  }).join();
  convolve("main");
}
