// primitive and primitive_desc: queries, cache blobs and execution.
#include "class.hpp"
#include "gil.hpp"
#include "plans.hpp"

namespace stridewise::python {

/// The memories of a call, kept alive even if another thread closes their Python objects.
struct ExecuteArgs {
  std::unordered_map<int, memory> memories;
  std::vector<std::pair<int, std::shared_ptr<MemoryBuffer>>> buffers;

  void add(int arg, const BoundMemory& value) {
    if (!value) return;
    memories.emplace(arg, value);
    buffers.emplace_back(arg, value.buffer);
  }
};

bool convert(py::handle source, ExecuteArgs& arguments) {
  arguments.buffers.reserve(8);
  if (PyObject_TypeCheck(source.ptr(), python_type<MemoryMap>) != 0) {
    for (const auto& [arg, value] : object_of<MemoryMap>(py::reinterpret_borrow<Pointer>(source)))
      arguments.add(arg, *value);
    return true;
  }
  if (!PyDict_Check(source.ptr()) && !py::hasattr(source, "keys")) return false;
  for (const auto [key, value] : py::dict(py::reinterpret_borrow<py::object>(source))) {
    const auto entry = py::reinterpret_borrow<py::object>(value);
    py::detail::make_caster<int> arg;
    if (!arg.load(py::reinterpret_borrow<py::object>(key), false))
      refuse("args has a key that is not a DNNL_ARG_ number");
    if (PyObject_TypeCheck(entry.ptr(), python_type<BoundMemory>) != 0) {
      arguments.add(arg, object_of<BoundMemory>(py::reinterpret_borrow<Pointer>(entry)));
    } else if (!entry.is_none()) {
      refuse("args[" + std::to_string(arg) + "] is a " + name_of(Py_TYPE(entry.ptr())) +
             "; expected a memory");
    }
  }
  return true;
}

}  // namespace stridewise::python

SW_CASTER(ArgumentCaster, python::ExecuteArgs, "Mapping[int, memory] | IntMemoryMap")

namespace stridewise::python {
namespace {

/// The handles are copies, since another thread may close the Python objects.
void execute(primitive self, stream queue, const ExecuteArgs& arguments) {
  for (const auto& [arg, buffer] : arguments.buffers) {
    if (buffer->bytes.read_only && self.get_primitive_desc().writes(arg)) {
      refuse("args[" + std::to_string(arg) + "] is read-only; expected writable memory for an output");
    }
  }
  const auto mark = [](const ExecuteArgs* held, int change) {
    for (const auto& entry : held->buffers) entry.second->running += change;
  };
  const auto unmark = [&](const ExecuteArgs* held) { mark(held, -1); };
  mark(&arguments, 1);
  const std::unique_ptr<const ExecuteArgs, decltype(unmark)> guard(&arguments, unmark);
  without_gil([&] { self.execute(queue, arguments.memories); });
}

Self tune(const Pointer& self, double seconds, bool layouts) {
  const primitive_desc untuned = object_of<primitive_desc>(self);
  primitive_desc tuned;
  const auto poll = [watch = main_thread_watcher({})] { watch(0); };
  without_gil([&] { tuned.reset(untuned.tune(seconds, layouts, poll).get()); });
  return wrap(tuned);
}

struct PrimitiveClasses {
  Scope primitive;
  Scope descriptor;
};

std::map<std::pair<primitive_kind, prop_kind>, PrimitiveClasses> operations;

const PrimitiveClasses& classes_of(const primitive_desc& pd) {
  prop_kind direction = pd.get_prop_kind();
  if (direction == prop_kind::forward_inference) direction = prop_kind::forward;
  if (direction == prop_kind::backward) direction = prop_kind::backward_data;
  if (direction == prop_kind::backward_bias) direction = prop_kind::backward_weights;
  return operations.at({pd.get_kind(), direction});
}

std::string describe(const primitive_desc& pd) {
  const auto either = [](const memory::desc& a, const memory::desc& b) {
    return (a.is_zero() ? b : a).describe();
  };
  return std::string(pd.impl_info_str()) + ", src " + either(pd.src_desc(), pd.diff_src_desc()) + ", dst " +
         either(pd.dst_desc(), pd.diff_dst_desc());
}

/// The functions named here are part of every stored pickle.
py::tuple reduce(const char* function, const primitive& source) {
  const py::bytes blob = to_bytes(source.get_cache_blob());
  return py::make_tuple(from_package("dnnl", function), py::make_tuple(blob));
}

void add_descriptor_constructors(const Scope& cls) {
  static const auto construct = [](const Pointer& self, const primitive& made) {
    expect_class(self.type(), element<primitive>, &made);
    emplace(self, made);
  };
  cls.constructor([](const Pointer& self, const primitive_desc& pd) { construct(self, primitive(pd)); }, "pd")
      .constructor([](const Pointer& self, const primitive_desc& pd,
                      const Blob& blob) { construct(self, primitive(pd, blob)); },
                   "pd, cache_blob", "Takes its plan from a blob of the same request.");
}

void define_descriptor(const Scope& module) {
  const Scope base = define_handle<primitive_desc, describe>(module, "primitive_desc_base", "primitive_desc",
                                                             "A checked request and the plan for it.");
  element<primitive_desc>.classify = [](const void* object) {
    const auto& pd = *static_cast<const primitive_desc*>(object);
    return pd ? classes_of(pd).descriptor.type() : nullptr;
  };
  add_pointer_constructors(base, handle_type<primitive_desc>);
  // The getters are members of a base class, which has no caster of its own.
  const auto getter = [&]<class Result, class... Args>(const char* name,
                                                       Result (primitive_desc_base::*get)(Args...) const,
                                                       const char* parameters = "", const char* doc = "") {
    base.method(name, static_cast<Result (primitive_desc::*)(Args...) const>(get), parameters, doc);
  };
  getter("get_engine", &primitive_desc::get_engine);
  getter("scratchpad_engine", &primitive_desc::scratchpad_engine);
  getter("impl_info_str", &primitive_desc::impl_info_str, "", "'<kernel>:<isa>'.");
  getter("describe", &primitive_desc::describe, "", "The request and the plan, a field to a line.");
  getter("get_kind", &primitive_desc::get_kind);
  getter("get_prop_kind", &primitive_desc::get_prop_kind);
  getter("get_algorithm", &primitive_desc::get_algorithm);
  getter("get_strides", &primitive_desc::get_strides);
  getter("get_dilations", &primitive_desc::get_dilations);
  getter("get_padding_l", &primitive_desc::get_padding_l);
  getter("get_padding_r", &primitive_desc::get_padding_r);
  getter("get_kernel", &primitive_desc::get_kernel);
  getter("get_factors", &primitive_desc::get_factors);
  getter("get_alpha", &primitive_desc::get_alpha);
  getter("get_beta", &primitive_desc::get_beta);
  getter("get_primitive_attr", &primitive_desc::get_primitive_attr);
  getter("query_s64", &primitive_desc::query_s64, "what");
  getter("query_md", &primitive_desc::query_md, "what, idx=0");
  getter("writes", &primitive_desc::writes, "arg", "Whether a call writes to this DNNL_ARG_ number.");
  getter("src_desc", &primitive_desc::src_desc, "idx=0");
  getter("dst_desc", &primitive_desc::dst_desc, "idx=0");
  getter("weights_desc", &primitive_desc::weights_desc, "idx=0");
  getter("bias_desc", &primitive_desc::bias_desc);
  getter("diff_src_desc", &primitive_desc::diff_src_desc, "idx=0");
  getter("diff_dst_desc", &primitive_desc::diff_dst_desc, "idx=0");
  getter("diff_weights_desc", &primitive_desc::diff_weights_desc, "idx=0");
  getter("diff_bias_desc", &primitive_desc::diff_bias_desc);
  getter("workspace_desc", &primitive_desc::workspace_desc);
  getter("scratchpad_desc", &primitive_desc::scratchpad_desc);
  base.method(
          "get_cache_blob_id", [](const primitive_desc& self) { return to_bytes(self.get_cache_blob_id()); },
          "", "A key under which to store a cache blob.")
      .method(
          "tune", tune, "seconds, layouts=False",
          "A new descriptor with the fastest plan found. With `layouts`, those that were `any` may change.")
      .method("__reduce__",
              [](const primitive_desc& self) { return reduce("_load_primitive_desc", primitive(self)); });

  const Scope derived(new_class(module.handle(), "primitive_desc", base.type(), nullptr,
                                "The base of each primitive's descriptor."));
  add_pointer_constructors(derived, handle_type<primitive_desc>);
  derived.method("next_impl", &primitive_desc::next_impl, "",
                 "Moves to the next most promising plan; False after the last.");
}

}  // namespace

void define_primitive(const Scope& module) {
  define_descriptor(module);
  const Scope cls =
      define_handle<primitive, [](const primitive& self) { return describe(self.get_primitive_desc()); }>(
          module, "primitive", "primitive", "Ready to run, from any number of threads at once.");
  element<primitive>.classify = [](const void* object) {
    const auto& self = *static_cast<const primitive*>(object);
    return self ? classes_of(self.get_primitive_desc()).primitive.type() : nullptr;
  };
  SW_ENUM(cls, "kind", primitive_kind, undef STRIDEWISE_PRIMITIVE_KINDS(SW_NEXT_NAME));
  add_descriptor_constructors(cls);
  add_pointer_constructors(cls, handle_type<primitive>);
  cls.method("execute", execute, "astream, args", "Runs to completion, with the GIL released.")
      .method("get_kind", &primitive::get_kind)
      .method("get_primitive_desc", &primitive::get_primitive_desc)
      .method("get_dnnl_primitive_desc",
              [](const primitive& self) {
                const primitive_desc pd = self.get_primitive_desc();
                return opaque_of(handle_type<primitive_desc>, &pd).value();
              })
      .method("get_cache_blob", [](const primitive& self) { return to_bytes(self.get_cache_blob()); })
      .function(
          "from_cache_blob",
          [](const engine& eng, const Blob& blob) { return primitive::from_cache_blob(eng, blob); },
          "aengine, cache_blob", "Takes both request and plan from the blob, and returns the right subclass.")
      .method("__reduce__", [](const primitive& self) { return reduce("_load_primitive", self); });
  cls.handle().attr("plan_origin") =
      Scope(&PyProperty_Type)
          .handle()(py::cpp_function(&primitive::plan_origin), py::none(), py::none(),
                    "'default', 'tuned', 'restored' or 'replanned'.");
}

Scope define_operation(const char* name, primitive_kind kind, prop_kind direction, const char* doc) {
  const Scope cls(new_class(this_module, name, python_type<primitive>, nullptr, doc));
  add_descriptor_constructors(cls);
  if (kind == primitive_kind::reorder) {
    cls.constructor(
           [](const Pointer& self, const BoundMemory& src, const BoundMemory& dst,
              const std::optional<primitive_attr>& attr) {
             emplace<primitive>(self, reorder(src, dst, attr.value_or(primitive_attr())));
           },
           "src, dst, attr=None")
        .method("execute", execute, "astream, args")
        .method(
            "execute",
            [](const primitive& self, const stream& queue, const BoundMemory& src, const BoundMemory& dst) {
              ExecuteArgs arguments;
              arguments.add(DNNL_ARG_FROM, src);
              arguments.add(DNNL_ARG_TO, dst);
              execute(self, queue, arguments);
            },
            "astream, src, dst");
  }
  add_pointer_constructors(cls, handle_type<primitive>);
  const Scope base(this_module.attr("primitive_desc"));
  const Scope descriptor(new_class(cls.handle(), "primitive_desc", base.type(), nullptr,
                                   "A checked request and the plan for it."));
  operations.emplace(std::pair(kind, direction), PrimitiveClasses{cls, descriptor});
  return descriptor;
}

}  // namespace stridewise::python
