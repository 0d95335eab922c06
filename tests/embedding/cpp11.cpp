// Whatever crosses to the library and back, in C++11 and without exceptions.
#include <dnnl.h>
#include <dnnl_types.h>

#include <dnnl.hpp>
#include <dnnl_threadpool.hpp>
#include <iostream>
#include <thread>

namespace sw = stridewise;
using namespace dnnl;

/// It returns before its tasks have run.
struct Pool : threadpool_interop::threadpool_iface {
  ~Pool() override {
    for (std::thread& thread : threads) thread.join();
  }
  int get_num_threads() const override { return 3; }
  bool get_in_parallel() const override { return false; }
  uint64_t get_flags() const override { return ASYNCHRONOUS; }
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    for (int i = 0; i < count; ++i) threads.emplace_back(task, i, count);
  }
  std::vector<std::thread> threads;
};

struct Shape {
  operator memory::dims() const { return {1, 1, 2}; }
};

int main() {
  const engine cpu(engine::kind::cpu, 0);
  const memory::dims sizes{1, 1, 2};
  const memory::desc src(Shape(), memory::data_type::f32, memory::format_tag::ncw),
      dst({1, 1, 4}, memory::data_type::f32, memory::dims());
  const memory::dims again = src.reshape(sizes).get_dims();
  std::cout << src.describe() << ", " << (again == sizes ? again.size() : 0) << " axes\n";

  float x[2] = {0, 4}, y[4];
  const resampling_forward::primitive_desc pd(cpu, prop_kind::forward, algorithm::resampling_linear, src,
                                              dst);
  const std::vector<uint8_t> blob = resampling_forward(pd).get_cache_blob();
  const resampling_forward resize(pd, blob);
  resize.execute(stream(cpu), {{DNNL_ARG_SRC, memory(src, cpu, x)}, {DNNL_ARG_DST, memory(dst, cpu, y)}});
  std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << ' ' << y[3] << ' ' << resize.plan_origin() << '\n';

  sw::resize_options options;
  options.method = algorithm::resampling_nearest;
  options.rounding = sw::rounding_mode::floor, options.coordinates = sw::coordinate_mode::asymmetric;
  options.scales = std::vector<double>{2};
  sw::resize({x, {2}, std::string("w")}, {y, sw::result_shape({x, {2}, "w"}, options)}, options);
  std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << ' ' << y[3] << '\n';

  const sw::convolution_policy policy(std::string("exact"));
  error::wrap_c_api(set_max_cpu_isa(cpu_isa::sse41), "set_max_cpu_isa");
  std::cout << (sw::isa() == sw::supported_isas()[0] ? sw::isa() : "") << ' ' << sw::get_convolution_policy()
            << '\n';
  const dnnl_dims_t c_sizes = {1 << 20};
  std::cout << dnnl_dt2str(memory::convert_to_c(src.get_data_type())) << ' ' << dnnl_fmt_tag2str(dnnl_nchw)
            << ' ' << dnnl_alg_kind2str(dnnl_eltwise_relu) << ' '
            << dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()) << ' ' << dnnl_version()->major << '\n';

  Pool pool;
  std::vector<float> values(c_sizes[0], -1);
  const memory data({{c_sizes[0]}, memory::data_type::f32, memory::format_tag::x}, cpu, values.data());
  const stream queue = threadpool_interop::make_stream(cpu, &pool);
  eltwise_forward({cpu, prop_kind::forward, algorithm::eltwise_abs, data.get_desc(), data.get_desc()})
      .execute(queue, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
  std::cout << *std::min_element(values.begin(), values.end()) << ' '
            << (pool.threads.size() == 3 && threadpool_interop::get_threadpool(queue) == &pool) << '\n';
}
