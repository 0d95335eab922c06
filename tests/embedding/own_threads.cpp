// Runs a primitive on the program's own threads, and prints: tasks were given, the bits are the same, and how
// many workers the library started.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>
#include <stridewise/stridewise.hpp>
#include <thread>

using namespace stridewise;

struct ThreadPerTask : threadpool {
  int tasks = 0;

  [[nodiscard]] int get_num_threads() const override { return 3; }
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    tasks += count;
    std::vector<std::thread> threads;
    for (int i = 0; i < count; ++i) threads.emplace_back(task, i, count);
    for (std::thread& thread : threads) thread.join();
  }
};

int main() {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc src({1, 8, 300, 300}, data_type::f32, memory::format_tag::nchw);
  const memory::desc dst({1, 8, 500, 500}, data_type::f32, memory::format_tag::nchw);
  const resampling_forward resize({cpu, prop_kind::forward, algorithm::resampling_cubic, src, dst});
  std::vector<float> input(8 * 300 * 300);
  std::iota(input.begin(), input.end(), 0.0F);
  const auto run = [&](const stream& strm) {
    std::vector<float> output(8 * 500 * 500);
    resize.execute(strm,
                   {{DNNL_ARG_SRC, {src, cpu, input.data()}}, {DNNL_ARG_DST, {dst, cpu, output.data()}}});
    return output;
  };

  ThreadPerTask pool;
  const std::vector<float> result = run(stream(cpu, pool));
  const num_threads serial(1);
  std::cout << (pool.tasks > 1) << ' ' << (result == run(stream(cpu))) << ' ';
  int workers = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    workers += name == "stridewise" ? 1 : 0;
  }
  std::cout << workers;
}
