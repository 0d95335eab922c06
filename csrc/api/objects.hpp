// What the public handles point to.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/dispatch.hpp"
#include "base/allocation.hpp"
#include "base/error.hpp"
#include "stridewise/primitive.hpp"

namespace stridewise::impl {

struct Engine : std::enable_shared_from_this<Engine> {};

struct Stream : std::enable_shared_from_this<Stream> {
  threadpool* pool = nullptr;
};

/// Validated but not normalised, so that `get_strides` returns what the caller gave.
struct MemoryDesc : std::enable_shared_from_this<MemoryDesc> {
  explicit MemoryDesc(const TensorDesc& tensor) : desc(tensor) {}
  const TensorDesc desc;
};

struct Memory : std::enable_shared_from_this<Memory> {
  std::shared_ptr<MemoryDesc> layout;
  Allocation owned;
  std::atomic<void*> data = nullptr;
};

struct PostOps : std::enable_shared_from_this<PostOps> {
  std::vector<PostOp> chain;
};

/// Attributes that are stored for their getters and affect no result.
struct Modes {
  scratchpad_mode scratchpad = scratchpad_mode::library;
  fpmath_mode fpmath = fpmath_mode::strict;
  accumulation_mode accumulation = accumulation_mode::strict;
  bool deterministic = false, fpmath_for_integers = false;
};

struct PrimitiveAttr : std::enable_shared_from_this<PrimitiveAttr> {
  Attributes attributes;
  Modes modes;
};

enum class Origin { planned, tuned, restored, replanned };

/// A plan, and how it came to be.
struct Choice {
  AnyPlan plan;
  Origin origin = Origin::planned;
  /// Whether tuning changed the layout of `any` weights.
  bool tuned_layouts = false;
};

struct PrimitiveDesc : std::enable_shared_from_this<PrimitiveDesc> {
  /// The problem is valid, and the plan is one of its candidates.
  PrimitiveDesc(AnyProblem request, const Choice& chosen, const Cpu& host, convolution::Policy in_force,
                const Modes& given);

  [[nodiscard]] std::shared_ptr<PrimitiveDesc> with(const Choice& other) const {
    return std::make_shared<PrimitiveDesc>(problem, other, cpu, policy, modes);
  }
  /// All candidates for this plan's instruction set, including this plan.
  [[nodiscard]] std::vector<AnyPlan> alternatives() const {
    return plans_for(problem, limited(cpu, isa_of(choice.plan)), policy);
  }
  /// Null if calls have no such argument.
  [[nodiscard]] const Slot* find(int arg) const;
  [[nodiscard]] const char* implementation() const;
  [[nodiscard]] const char* origin_name() const;

  const AnyProblem problem;
  const Choice choice;
  /// The host and the policy when this was made.
  const Cpu cpu;
  const convolution::Policy policy;
  const Modes modes;
  const std::vector<Slot> slots;

 private:
  mutable std::once_flag named_;
  mutable std::string name_;
};

struct Primitive : std::enable_shared_from_this<Primitive> {
  explicit Primitive(std::shared_ptr<PrimitiveDesc> pd);

  /// Runs the operation on checked arguments, and logs the call if that is wanted.
  void run(const Arguments& arguments) const;

  const std::shared_ptr<PrimitiveDesc> desc;
  const std::unique_ptr<Operation> operation;
};

/// What a handle points to. Errors call the handle `name`.
template <class T>
auto& object_of(const handle<T>& owner, const char* name) {
  if (!owner) refuse(name, ": got an empty handle; expected an initialised object");
  return *owner.get(true);
}

template <class T>
engine engine_of(const handle<T>& owner, const char* name) {
  object_of(owner, name);
  return {engine::kind::cpu, 0};
}

inline const TensorDesc& tensor_of(const memory::desc& md) { return object_of(md, "memory descriptor").desc; }

template <class Handle, class Object>
Handle handle_to(const std::shared_ptr<Object>& object) {
  Handle owner;
  owner.reset(object.get());
  return owner;
}

inline memory::desc public_desc(const TensorDesc& desc) {
  return handle_to<memory::desc>(std::make_shared<MemoryDesc>(desc));
}

/// Runs `create`. With `allow_empty`, swallows any `error` but out_of_memory.
template <class Create>
void attempt(bool allow_empty, Create&& create) {
  try {
    create();
  } catch (const error& failure) {
    if (!allow_empty || failure.status == status::out_of_memory) throw;
  }
}

}  // namespace stridewise::impl
