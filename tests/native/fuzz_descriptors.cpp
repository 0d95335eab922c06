// Creates descriptors from arguments that are sometimes absurd, and runs the small ones that are accepted.
#include "problems.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<std::string> isas = stridewise::supported_isas();
  Choices choices({data, size}, true);
  stridewise::set_max_isa(isas[choices.below(static_cast<int>(isas.size()))]);
  int skips = choices.below(8);
  stridewise::primitive_desc pd;
  try {
    pd = choose_problem(choices);
  } catch (const stridewise::error&) {
    return 0;
  }
  while (skips > 0 && pd.next_impl()) --skips;
  if (is_small(pd)) run(pd);
  return 0;
}
