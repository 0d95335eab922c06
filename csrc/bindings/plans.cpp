// The native side of `tuning`, `save_plans` and `load_plans`.
#include "plans.hpp"

#include <chrono>

#include "gil.hpp"

namespace stridewise::python {

tuning::watcher main_thread_watcher(py::handle show) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL from a busy thread costs its switch interval, 5 ms.
  static constexpr std::chrono::milliseconds kInterval{50};
  static constinit Clock::time_point due;
  const auto main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  return [=](double share) {
    // Other threads run no signal handlers, and would be killed for taking the GIL during shutdown.
    if (PyThread_get_thread_ident() != main_thread || (Clock::now() < due && share < 1)) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (show) show(share);
    due = Clock::now() + kInterval;
  };
}

void define_plans(const Scope& module) {
  module
      .function(
          "_begin_tuning",
          [](double seconds) -> py::object {
            static const py::handle show = from_package("_tuning", "show_progress").release();
            return owning_capsule(new tuning(seconds, main_thread_watcher(show)));
          },
          "seconds", "Tunes for as long as the result lives.")
      .function(
          "_save_plans", [](const py::bytes& path) { save_plans(std::string(path)); }, "path")
      .function(
          "_load_plans",
          [](const py::bytes& path) { without_gil([name = std::string(path)] { load_plans(name); }); },
          "path")
      .function(
          "_stored_plans",
          [] {
            std::vector<std::tuple<py::bytes, double, double>> all;
            for (const stored_plan& plan : stored_plans())
              all.emplace_back(to_bytes(plan.cache_blob), plan.default_seconds, plan.seconds);
            return all;
          },
          "")
      .function("forget_plans", forget_plans, "",
                "Empties the store of plans. Descriptors and primitives keep theirs.");
}

}  // namespace stridewise::python
