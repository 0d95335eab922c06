// Carries blobs and their results from one platform to another: exchange write|read FOLDER COUNT.
//
// Each blob must open, and give the writer's results but for rounding, whether its plan is restored or made
// anew for another instruction set.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <random>

#include "../native/problems.hpp"

using namespace stridewise;
using Bytes = std::vector<uint8_t>;

namespace {

void save(const std::string& path, const Bytes& bytes) {
  std::ofstream(path, std::ios::binary) << std::string(bytes.begin(), bytes.end());
}

Bytes load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The one output with the lowest number comes first in `run`'s bytes.
memory::desc first_output(const primitive_desc& pd) {
  for (const int arg : {DNNL_ARG_DST, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS}) {
    if (pd.writes(arg)) return pd.query_md(query::exec_arg_md, arg);
  }
  return {};
}

std::vector<double> numbers(const memory::desc& desc, Bytes bytes) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc wide(desc.get_dims(), data_type::f64, memory::dims());
  std::vector<double> values(wide.get_size() / sizeof(double));
  const memory from(desc, cpu, bytes.data()), to(wide, cpu, values.data());
  reorder(from, to).execute(stream(cpu), from, to);
  return values;
}

/// A post-op that rounds or compares may turn a rounding error into a whole step, so a few may differ.
bool are_alike(const primitive_desc& pd, const Bytes& actual, const Bytes& expected) {
  if (actual.size() != expected.size()) return false;
  const memory::desc desc = first_output(pd);
  const std::vector<double> ours = numbers(desc, actual), theirs = numbers(desc, expected);
  double largest = 0;
  for (const double value : theirs)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const data_type type = desc.get_data_type();
  const bool is_half = type == data_type::bf16 || type == data_type::f16;
  const bool is_float = is_half || type == data_type::f32 || type == data_type::f64;
  const double allowed = largest * (is_half ? 1e-2 : 1e-4) + (is_float ? 0 : 1);
  size_t others = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    const bool is_same = ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]));
    others += is_same || std::abs(ours[i] - theirs[i]) <= allowed ? 0 : 1;
  }
  return others <= ours.size() / 200;
}

void write(const std::string& folder, int count) {
  const std::vector<std::string> isas = supported_isas();
  std::mt19937 random(0);
  for (int done = 0; done < count;) {
    Bytes bytes(256);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    set_max_isa(done % 4 == 0 ? isas.front() : isas.back());
    primitive_desc pd;
    try {
      Choices choices(bytes, false);
      pd = choose_problem(choices);
    } catch (const error&) {
      continue;
    }
    if (!is_small(pd)) continue;
    const std::string stem = folder + "/" + std::to_string(done++);
    save(stem + ".blob", primitive(pd).get_cache_blob());
    save(stem + ".result", run(pd));
  }
}

int read(const std::string& folder, int count) {
  std::map<std::string, int> origins;
  int failures = 0;
  for (int number = 0; number < count; ++number) {
    const std::string stem = folder + "/" + std::to_string(number);
    const primitive opened = primitive::from_cache_blob(engine(engine::kind::cpu, 0), load(stem + ".blob"));
    const primitive_desc pd = opened.get_primitive_desc();
    ++origins[opened.plan_origin()];
    if (are_alike(pd, run(opened), load(stem + ".result"))) continue;
    std::printf("blob %d gave other results on %s:\n%s\n", number, pd.impl_info_str(), pd.describe().c_str());
    ++failures;
  }
  std::printf("%d restored, %d replanned for %s, %d wrong\n", origins["restored"], origins["replanned"],
              isa().c_str(), failures);
  return failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  if (std::string(argv[1]) == "read") return read(argv[2], std::stoi(argv[3]));
  write(argv[2], std::stoi(argv[3]));
}
