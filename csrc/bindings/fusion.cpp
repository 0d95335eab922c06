#include "fusion.hpp"

#include "gil.hpp"
#include "layouts.hpp"

namespace stridewise::python {
namespace {

constexpr const char* kSequenceName = "stridewise.sequence";

void map_array(py::handle given, py::handle out, py::handle layout, py::handle given_steps) {
  Input x(given, "x", Accepts::numbers);
  x.view.layout = parse_layout(layout);
  const Output result(out, "out");
  const ElementSteps steps(given_steps);
  without_gil([&] { impl::map_elements(x.view, result.view, steps.list); });
  result.finish();
}

py::object record_sequence(const std::vector<py::array>& arrays, const py::function& calls) {
  std::vector<impl::Sequence::Buffer> buffers;
  buffers.reserve(arrays.size());
  for (const py::array& array : arrays)
    buffers.push_back({array.data(), static_cast<size_t>(array.nbytes())});
  return owning_capsule(new impl::Sequence(buffers, [&] { calls(); }), kSequenceName);
}

bool run_sequence(py::handle capsule, const std::vector<uintptr_t>& addresses, bool if_current) {
  const auto& sequence = capsule_contents<const impl::Sequence>(capsule, kSequenceName);
  if (if_current && !sequence.is_current()) return false;
  std::vector<void*> buffers;
  buffers.reserve(addresses.size());
  for (const uintptr_t address : addresses) buffers.push_back(std::bit_cast<void*>(address));
  without_gil([&] { sequence.run(buffers); });
  return true;
}

}  // namespace

ElementSteps::ElementSteps(py::handle given) {
  if (given.is_none()) return;
  for (const py::handle entry : given) {
    const auto [function, alpha, beta, array] =
        entry.cast<std::tuple<algorithm, double, double, py::object>>();
    OptionalInput operand(array, "operand", Accepts::numbers);
    list.push_back({{function, alpha, beta}, std::move(operand.view)});
    arrays.push_back(std::move(operand.array));
  }
}

void define_fusion(const Scope& module) {
  module.function("_map", map_array, "x, out, layout, steps")
      .function("_record_sequence", record_sequence, "buffers, calls")
      .function("_run_sequence", run_sequence, "sequence, addresses, if_current", "Whether it ran.");
}

}  // namespace stridewise::python
