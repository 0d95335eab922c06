#include "api/objects.hpp"

#include <algorithm>
#include <chrono>

#include "api/verbose.hpp"

namespace stridewise::impl {

template <class Object>
std::shared_ptr<Object> share(Object* object) {
  return object->shared_from_this();
}

template STRIDEWISE_API std::shared_ptr<Engine> share(Engine*);
template STRIDEWISE_API std::shared_ptr<Stream> share(Stream*);
template STRIDEWISE_API std::shared_ptr<MemoryDesc> share(MemoryDesc*);
template STRIDEWISE_API std::shared_ptr<Memory> share(Memory*);
template STRIDEWISE_API std::shared_ptr<PostOps> share(PostOps*);
template STRIDEWISE_API std::shared_ptr<PrimitiveAttr> share(PrimitiveAttr*);
template STRIDEWISE_API std::shared_ptr<PrimitiveDesc> share(PrimitiveDesc*);
template STRIDEWISE_API std::shared_ptr<Primitive> share(Primitive*);

void refuse_empty_handle() {
  refuse("get: got an empty handle; expected an initialised object, or allow_empty");
}

PrimitiveDesc::PrimitiveDesc(AnyProblem request, const Choice& chosen, const Cpu& host,
                             convolution::Policy in_force, const Modes& given)
    : problem(std::move(request)),
      choice(chosen),
      cpu(host),
      policy(in_force),
      modes(given),
      slots(slots_for(problem, choice.plan)) {}

const Slot* PrimitiveDesc::find(int arg) const {
  const auto slot = std::ranges::find(slots, arg, &Slot::arg);
  return slot != slots.end() ? &*slot : nullptr;
}

const char* PrimitiveDesc::implementation() const {
  std::call_once(named_, [&] { name_ = implementation_name(problem, choice.plan); });
  return name_.c_str();
}

const char* PrimitiveDesc::origin_name() const {
  return std::array{"default", "tuned", "restored", "replanned"}[static_cast<int>(choice.origin)];
}

Primitive::Primitive(std::shared_ptr<PrimitiveDesc> pd)
    : desc(std::move(pd)), operation(operation_for(desc->problem, desc->choice.plan)) {
  if (is_verbose()) log_plan(*desc);
}

void Primitive::run(const Arguments& arguments) const {
  if (!is_verbose()) return operation->run(arguments);
  const auto start = std::chrono::steady_clock::now();
  operation->run(arguments);
  log_call(*desc, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace stridewise::impl
