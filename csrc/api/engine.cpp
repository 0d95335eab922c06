// Engines and streams.
#include "api/objects.hpp"
#include "tensor/names.hpp"

namespace stridewise {

using impl::object_of;

const char* status_name(status code) {
#define SW_NAME(name, value) \
  if (code == status::name) return #name;
  STRIDEWISE_STATUSES(SW_NAME)
#undef SW_NAME
  return "unknown";
}

engine::engine(kind engine_kind, std::size_t index) {
  if (get_count(engine_kind) == 0) {
    impl::refuse("engine kind: got ", impl::name_among(static_cast<int>(engine_kind), {"any", "cpu", "gpu"}),
                 "; expected cpu");
  }
  if (index != 0) impl::refuse("engine index: got ", index, "; expected 0");
  // Never destroyed, so that engines work in static destructors too.
  static const auto* const only = new std::shared_ptr(std::make_shared<impl::Engine>());
  object_ = *only;
}

std::size_t engine::get_count(kind engine_kind) { return engine_kind == kind::cpu ? 1 : 0; }

engine::kind engine::get_kind() const {
  object_of(*this, "engine");
  return kind::cpu;
}

stream::stream(const engine& eng, flags stream_flags) {
  object_of(eng, "engine");
  if (stream_flags != flags::in_order && stream_flags != flags::out_of_order) {
    impl::refuse("stream flags: got ", static_cast<unsigned>(stream_flags),
                 "; expected in_order or out_of_order");
  }
  object_ = std::make_shared<impl::Stream>();
}

stream::stream(const engine& eng, threadpool& pool) : stream(eng) { object_->pool = &pool; }

engine stream::get_engine() const { return impl::engine_of(*this, "stream"); }

threadpool* stream::get_threadpool() const { return object_of(*this, "stream").pool; }

stream& stream::wait() {
  object_of(*this, "stream");
  return *this;
}

}  // namespace stridewise
