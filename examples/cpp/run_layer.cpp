// Runs the layer that export_layer.py tuned, without Python, and checks that it gives the same bits.
//
// docs/embedding.md says how to build it.
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <stridewise/stridewise.hpp>

namespace sw = stridewise;

namespace {

std::vector<std::uint8_t> read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

sw::memory read_tensor(const std::string& path, const sw::memory::desc& desc, const sw::engine& engine) {
  const std::vector<std::uint8_t> bytes = read_file(path);
  if (bytes.size() != desc.get_size()) throw std::runtime_error(path + " does not hold " + desc.describe());
  sw::memory tensor(desc, engine);
  std::memcpy(tensor.get_data_handle(), bytes.data(), bytes.size());
  return tensor;
}

bool run(const std::string& folder) {
  const sw::engine engine(sw::engine::kind::cpu, 0);
  const sw::stream stream(engine);
  const sw::primitive layer = sw::primitive::from_cache_blob(engine, read_file(folder + "/layer.blob"));
  const sw::primitive_desc pd = layer.get_primitive_desc();

  // Weights are stored plain, and packed here for whichever plan this CPU can use.
  const sw::memory::desc plain_desc(pd.weights_desc().get_dims(), sw::data_type::f32,
                                    sw::memory::format_tag::oihw);
  const sw::memory plain = read_tensor(folder + "/weights.bin", plain_desc, engine);
  const sw::memory weights(pd.weights_desc(), engine);
  sw::reorder(plain, weights).execute(stream, plain, weights);

  const sw::memory src = read_tensor(folder + "/src.bin", pd.src_desc(), engine);
  const sw::memory dst(pd.dst_desc(), engine);
  layer.execute(stream, {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, dst}});

  const sw::memory expected = read_tensor(folder + "/dst.bin", pd.dst_desc(), engine);
  const bool same =
      std::memcmp(dst.get_data_handle(), expected.get_data_handle(), pd.dst_desc().get_size()) == 0;
  std::cout << pd.impl_info_str() << ", " << layer.plan_origin()
            << (same ? ", same bits\n" : ", other bits\n");
  return same;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: run_layer FOLDER");
    return run(argv[1]) ? 0 : 1;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 2;
  }
}
