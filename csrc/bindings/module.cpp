// The module: errors, constants, enums, settings, engines and streams.
#include <pybind11/eval.h>

#include "class.hpp"

namespace stridewise::python {
namespace {

void translate(std::exception_ptr thrown) {
  const auto raise = [](status code, const char* message) {
    try {
      const py::object failure = from_package("_errors", "failure")(code, py::bytes(message));
      py::set_error(py::type::of(failure), failure);
    } catch (py::error_already_set& other) {
      other.restore();
    }
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const error& failure) {
    raise(failure.status, failure.message);
  } catch (const std::bad_alloc&) {
    raise(status::out_of_memory, "an allocation failed");
  }
}

void define_constants(const Scope& module) {
#define SW_CONSTANTS(...) std::pair(#__VA_ARGS__, std::vector<int>{__VA_ARGS__})
  const auto [names, values] =
      SW_CONSTANTS(DNNL_MAX_NDIMS, DNNL_ARG_UNDEF, DNNL_ARG_SRC, DNNL_ARG_SRC_0, DNNL_ARG_SRC_1,
                   DNNL_ARG_SRC_2, DNNL_ARG_FROM, DNNL_ARG_DST, DNNL_ARG_DST_0, DNNL_ARG_TO, DNNL_ARG_WEIGHTS,
                   DNNL_ARG_WEIGHTS_0, DNNL_ARG_BIAS, DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD,
                   DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SRC_0, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_DST_0,
                   DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS_0, DNNL_ARG_DIFF_BIAS, DNNL_ARG_MULTIPLE_SRC,
                   DNNL_ARG_MULTIPLE_DST, DNNL_ARG_ATTR_OUTPUT_SCALES, DNNL_ARG_ATTR_SCALES,
                   DNNL_ARG_ATTR_ZERO_POINTS, DNNL_ARG_ATTR_POST_OP_DW, DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE);
  auto value = values.begin();
  for (const std::string& name : split_at_commas(names)) module.handle().attr(name.c_str()) = *value++;
  module.handle().attr("DNNL_MEMORY_NONE") = py::none();
  module.handle().attr("DNNL_MEMORY_ALLOCATE") = reinterpret_cast<intptr_t>(DNNL_MEMORY_ALLOCATE);
  module.function(
      "DNNL_ARG_ATTR_MULTIPLE_POST_OP", [](int idx) { return DNNL_ARG_ATTR_MULTIPLE_POST_OP(int64_t{idx}); },
      "idx");
}

void define_enums(const Scope& module) {
  SW_ENUM(module, "status", status STRIDEWISE_STATUSES(SW_NEXT_NAME));
  SW_ENUM(module, "prop_kind", prop_kind, undef STRIDEWISE_PROP_KINDS(SW_NEXT_NAME));
  SW_ENUM(module, "algorithm", algorithm, undef STRIDEWISE_ALGORITHMS(SW_NEXT_NAME));
  SW_ENUM(module, "query", query, undef STRIDEWISE_QUERIES(SW_NEXT_NAME));
  SW_ENUM(module, "coordinate_mode", coordinate_mode STRIDEWISE_COORDINATE_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "rounding_mode", rounding_mode STRIDEWISE_ROUNDING_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "edge_mode", edge_mode STRIDEWISE_EDGE_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "match_mode", match_mode STRIDEWISE_MATCH_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "padding_mode", padding_mode STRIDEWISE_PADDING_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "scratchpad_mode", scratchpad_mode, library, user);
  SW_ENUM(module, "fpmath_mode", fpmath_mode STRIDEWISE_FPMATH_MODES(SW_NEXT_NAME));
  SW_ENUM(module, "accumulation_mode", accumulation_mode STRIDEWISE_ACCUMULATION_MODES(SW_NEXT_NAME));
}

void define_engine_and_stream(const Scope& module) {
  const Scope engines = define_handle<engine, [](const engine&) { return "cpu"; }>(
      module, "engine", "engine", "Where primitives run: the CPU.");
  SW_ENUM(engines, "kind", engine::kind, any, cpu, gpu);
  engines
      .constructor(
          [](const Pointer& self, engine::kind kind, size_t index) { emplace(self, engine(kind, index)); },
          "akind, index")
      .function("get_count", engine::get_count, "akind")
      .method("get_kind", &engine::get_kind);
  add_pointer_constructors(engines, handle_type<engine>);

  const Scope streams = define_handle<stream, [](const stream&) { return "on the cpu"; }>(
      module, "stream", "stream",
      "Execution is synchronous: a primitive has finished when `execute` returns.");
  SW_ENUM(streams, "flags", stream::flags, in_order, out_of_order, default_flags);
  const auto wait = [](const Pointer& self) -> Self {
    object_of<stream>(self).wait();
    return self;
  };
  streams
      .constructor([](const Pointer& self, const engine& eng,
                      stream::flags flags) { emplace(self, stream(eng, flags)); },
                   "aengine, aflags=stream.flags.default_flags")
      .method("get_engine", &stream::get_engine)
      .method("wait", wait)
      .method("_wait", wait);
  add_pointer_constructors(streams, handle_type<stream>);
}

/// These belong to the package itself rather than to `stridewise.dnnl`.
void define_settings(const Scope& module) {
  module.function("set_num_threads", set_num_threads, "count", "Sets how many threads a call may use.")
      .function("get_num_threads", get_num_threads, "", "How many threads a call from this thread may use.")
      .function("_threads_were_chosen", num_threads_were_chosen, "",
                "Whether the user has set the count, by a call, an open `num_threads` or the environment.")
      .function(
          "set_convolution_policy", [](const std::string& name) { set_convolution_policy(name); }, "name",
          "Which later requests may use Winograd or FFT: 'default' (auto), 'exact' (neither) or 'fast' (auto "
          "and direct).")
      .function("get_convolution_policy", get_convolution_policy, "", "The policy that new plans follow.")
      .function("isa", isa, "", "The instruction set that new plans use.")
      .function(
          "set_max_isa", [](const std::string& name) { set_max_isa(name); }, "name",
          "Caps the instruction set of later plans.")
      .function("supported_isas", supported_isas, "",
                "The instruction sets that this CPU can run, the least capable first.")
      .function(
          "_override_threads", [](int count) { return owning_capsule(new num_threads(count)); }, "count",
          "Overrides this thread's count for as long as the result lives.");
}

/// The module's types and caches are global. If this is false, an ImportError is set.
bool require_main_interpreter() {
  if (PyInterpreterState_Get() == PyInterpreterState_Main()) return true;
  PyErr_SetString(PyExc_ImportError, "stridewise cannot be imported in a subinterpreter; use the main one");
  return false;
}

void define_module(const py::module_& self) {
  // From Python 3.13 on, PyInit__core always runs in the main interpreter, so its check cannot fail.
  if (!require_main_interpreter()) throw py::error_already_set();
  this_module = self;
  const Scope module(self);
  py::register_local_exception_translator(translate);
  define_constants(module);
  define_enums(module);
  define_pointer(module);
  define_engine_and_stream(module);
  define_memory(module);
  define_dlpack(module);
  define_memory_map(module);
  define_attributes(module);
  define_primitive(module);
  define_operations();
  module.function("set_default_fpmath_mode", set_default_fpmath_mode, "mode")
      .function("get_default_fpmath_mode", get_default_fpmath_mode, "");
  module.function("set_verbose", set_verbose, "level",
                  "At level 1 or above, each plan and call is logged to standard error.");
  self.attr("__all__") =
      py::eval("sorted(name for name in globals() if name[0] != '_')", self.attr("__dict__"));
  define_settings(module);
  define_resize_functions(module);
  define_window_functions(module);
  define_fusion(module);
  define_openmp(module);
  define_plans(module);
  explain_mismatches();
}

}  // namespace
}  // namespace stridewise::python

PYBIND11_MODULE(_core_unchecked, module) {
  module.doc() = "The compiled part of stridewise. Import its classes from stridewise.dnnl.";
  stridewise::python::define_module(module);
}

// Checks before pybind11 initialises, whose GIL handling deadlocks in a subinterpreter.
PyMODINIT_FUNC PyInit__core() {
  return stridewise::python::require_main_interpreter() ? PyInit__core_unchecked() : nullptr;
}
