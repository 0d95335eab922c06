// Runs seeded random problems under a sanitizer: random_problems COUNT [FIRST_SEED [SEED_FOLDER]].
//
// Each runs on every instruction set with its default plan and one other, and then from its blob on two
// threads at once, which must give the same bits. The fuzzers' seeds can be kept, in blobs/ and plans/.
#include <cstdio>
#include <fstream>
#include <future>
#include <map>
#include <random>

#include "problems.hpp"

using namespace stridewise;

namespace {

bool is_reproducible(const primitive& first) {
  const num_threads serial(1);
  const std::vector<uint8_t> expected = run(first);
  const primitive restored =
      primitive::from_cache_blob(first.get_primitive_desc().get_engine(), first.get_cache_blob());
  auto other = std::async(std::launch::async, [&] { return run(restored); });
  const num_threads parallel(3);
  return run(restored) == expected && other.get() == expected;
}

}  // namespace

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::stoi(argv[1]) : 100;
  const int first_seed = argc > 2 ? std::stoi(argv[2]) : 0;
  std::map<std::string, int> kernels;
  int done = 0;
  for (int seed = first_seed; done < count; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint8_t> bytes(256);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    bool counts = false;
    for (const std::string& name : supported_isas()) {
      set_max_isa(name);
      primitive_desc pd;
      try {
        Choices choices(bytes, false);
        pd = choose_problem(choices);
      } catch (const error&) {
        break;
      }
      if (!(counts = is_small(pd))) break;
      if (argc > 3) {
        const std::vector<uint8_t> blob = primitive(pd).get_cache_blob();
        std::ofstream(argv[3] + ("/blobs/" + std::to_string(seed)), std::ios::binary)
            << std::string(blob.begin(), blob.end());
        import_plans(blob);
        save_plans(argv[3] + ("/plans/" + std::to_string(seed % 200)));
        if (seed % 2 == 0) forget_plans();
      }
      ++kernels[pd.impl_info_str()];
      run(pd);
      for (unsigned skips = random() % 12; skips > 0 && pd.next_impl();) --skips;
      ++kernels[pd.impl_info_str()];
      if (!is_reproducible(pd)) {
        std::printf("seed %d gave other bits from its blob, or on threads:\n%s\n", seed,
                    pd.describe().c_str());
        return 1;
      }
    }
    done += counts ? 1 : 0;
  }
  for (const auto& [name, runs] : kernels) std::printf("%s %d, ", name.c_str(), runs);
  std::printf("\n%d problems passed, on instruction sets up to %s\n", done, isa().c_str());
}
