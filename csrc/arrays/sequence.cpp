#include "arrays/sequence.hpp"

#include <algorithm>
#include <utility>

#include "api/plan_store.hpp"
#include "arrays/cache.hpp"
#include "stridewise/detail/fusion.hpp"

namespace stridewise::impl {
namespace {

auto planning_conditions() {
  return std::pair(arrays::planner_settings(host_cpu(), convolution::current_policy()), plan_store_version());
}

/// An argument that lies in one of the buffers.
struct Relocation {
  ArgumentPlace place;
  std::size_t buffer, offset;
};

struct RecordedCall {
  std::shared_ptr<const Primitive> primitive;
  Arguments arguments;
  std::vector<Relocation> relocations{};
};

}  // namespace

struct Sequence::Calls {
  std::vector<Buffer> buffers;
  decltype(planning_conditions()) conditions;
  std::vector<RecordedCall> list{};
};

namespace {

constinit thread_local Sequence::Calls* recording = nullptr;

}  // namespace

bool arrays::record(const Primitive& primitive, Arguments& arguments, bool needs_copies) {
  if (recording == nullptr) return false;
  if (needs_copies) refuse("sequence: got an array that needs a copy; expected ones that are read in place");
  RecordedCall& call = recording->list.emplace_back(RecordedCall{primitive.shared_from_this(), arguments});
  for (const Slot& slot : primitive.desc->slots) {
    const auto offset_in = [&](const Sequence::Buffer& buffer) {
      return reinterpret_cast<uintptr_t>(slot.place.in(arguments)) - reinterpret_cast<uintptr_t>(buffer.data);
    };
    const auto home = std::ranges::find_if(
        recording->buffers, [&](const auto& buffer) { return offset_in(buffer) < buffer.bytes; });
    if (home != recording->buffers.end()) {
      call.relocations.push_back(
          {slot.place, static_cast<std::size_t>(home - recording->buffers.begin()), offset_in(*home)});
    } else if (slot.written) {
      refuse("sequence: got a result outside the buffers; expected only constants there");
    }
  }
  return true;
}

Sequence::Sequence(const std::vector<Buffer>& buffers, const std::function<void()>& calls)
    : calls_(std::make_shared<Calls>(Calls{buffers, planning_conditions()})) {
  const auto restore = [outer = std::exchange(recording, calls_.get())](Calls*) { recording = outer; };
  const std::unique_ptr<Calls, decltype(restore)> guard(recording, restore);
  calls();
}

void Sequence::run(const std::vector<void*>& buffers) const {
  if (buffers.size() != calls_->buffers.size())
    refuse("buffers: got ", buffers.size(), "; expected ", calls_->buffers.size());
  for (const RecordedCall& call : calls_->list) {
    Arguments arguments = call.arguments;
    for (const auto& [place, buffer, offset] : call.relocations)
      place.in(arguments) = static_cast<std::byte*>(buffers[buffer]) + offset;
    call.primitive->run(arguments);
  }
}

bool Sequence::is_current() const { return calls_->conditions == planning_conditions(); }

}  // namespace stridewise::impl
