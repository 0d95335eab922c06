// Shared ownership of the library's opaque objects.
#pragma once

#include <memory>
#include <type_traits>

#include "error.hpp"

namespace stridewise {

namespace impl {

struct Engine;
struct Stream;
struct MemoryDesc;
struct Memory;
struct PostOps;
struct PrimitiveAttr;
struct PrimitiveDesc;
struct Primitive;

/// A new owning pointer to a live object. Defined for the types above.
template <class Object>
STRIDEWISE_API std::shared_ptr<Object> share(Object* object);

[[noreturn]] STRIDEWISE_API void refuse_empty_handle();

}  // namespace impl

using engine_t = impl::Engine*;
using stream_t = impl::Stream*;
using memory_desc_t = impl::MemoryDesc*;
using memory_t = impl::Memory*;
using post_ops_t = impl::PostOps*;
using primitive_attr_t = impl::PrimitiveAttr*;
using primitive_desc_t = impl::PrimitiveDesc*;
using primitive_t = impl::Primitive*;

/// Copies of a handle refer to one object, which is destroyed with its last owner. No class derived from a
/// handle adds a data member.
template <class T>
class handle {
  using object = typename std::remove_pointer<T>::type;

 public:
  handle() = default;
  explicit handle(T pointer, bool weak = false) { reset(pointer, weak); }

  /// Becomes one more owner of a live object or, if `weak`, refers to it without keeping it alive.
  void reset(T pointer, bool weak = false) {
    object_ =
        weak || !pointer ? std::shared_ptr<object>(std::shared_ptr<object>(), pointer) : impl::share(pointer);
  }

  [[nodiscard]] T get(bool allow_empty = false) const {
    if (!object_ && !allow_empty) impl::refuse_empty_handle();
    return object_.get();
  }

  explicit operator T() const { return object_.get(); }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const handle& other) const { return object_ == other.object_; }
  bool operator!=(const handle& other) const { return object_ != other.object_; }

 protected:
  std::shared_ptr<object> object_;
};

}  // namespace stridewise
