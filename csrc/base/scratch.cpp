#include "base/scratch.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/allocation.hpp"
#include "base/environment.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define SW_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SW_ASAN
#endif
#endif

#ifdef SW_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace stridewise::impl {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kSmallestBlock = int64_t{256} << 10;
constexpr int64_t kLargestRequest = int64_t{1} << 56;

#ifdef SW_ASAN
constexpr int64_t kRedZone = kAlignment;
void forbid(std::byte* data, int64_t bytes) { ASAN_POISON_MEMORY_REGION(data, bytes); }
void permit(std::byte* data, int64_t bytes) { ASAN_UNPOISON_MEMORY_REGION(data, bytes); }
#else
constexpr int64_t kRedZone = 0;
void forbid(std::byte* /*data*/, int64_t /*bytes*/) {}
void permit(std::byte* /*data*/, int64_t /*bytes*/) {}
#endif

struct ScratchBlock {
  Allocation data;
  int64_t bytes = 0;
};

[[noreturn]] void run_out(int64_t bytes) {
  raise(status::out_of_memory, concat("could not allocate ", bytes, " bytes of scratch memory"));
}

ScratchBlock new_block(int64_t least) {
  const int64_t bytes = round_up(least, least >= kHugePage / 2 ? kHugePage : kSmallestBlock);
  ScratchBlock block{allocate(bytes), bytes};
  forbid(block.data.get(), bytes);
  return block;
}

struct ScratchStack {
  std::vector<ScratchBlock> blocks;
  /// How many blocks are in use, and how much of the last of those.
  std::size_t in_use = 0;
  int64_t used = 0;

  /// Moves on to a block of at least this size. A block too small is replaced, so repeated calls settle.
  void advance(int64_t bytes) {
    if (in_use == blocks.size()) blocks.emplace_back();
    if (ScratchBlock& next = blocks[in_use]; next.bytes < bytes) {
      next = {};
      next = new_block(bytes);
    }
    ++in_use;
    used = 0;
  }

  void trim() {
    int64_t kept = 0;
    for (ScratchBlock& block : blocks) {
      if (kept + block.bytes > kRetainedScratch) block = {};
      kept += block.bytes;
    }
  }
};

// Calls also come from atexit, and from destructors that run after this thread's own. So these two have no
// destructors, and once the thread is ending, each call frees the stack that it made.
constinit thread_local ScratchStack* this_thread_stack = nullptr;
constinit thread_local bool thread_is_ending = false;

void free_stack() { delete std::exchange(this_thread_stack, nullptr); }

struct ThreadEnd {
  ~ThreadEnd() {
    thread_is_ending = true;
    free_stack();
  }
};

ScratchStack& open_stack() {
  if (this_thread_stack != nullptr) return *this_thread_stack;
  if (!thread_is_ending) {
    thread_local const ThreadEnd end;
  }
  return *(this_thread_stack = new ScratchStack);
}

bool is_poisoning() {
  static const bool poisoning = environment("STRIDEWISE_POISON_SCRATCH") == "1";
  return poisoning;
}

}  // namespace

Scratch::Scratch()
    : block_(this_thread_stack != nullptr ? this_thread_stack->in_use : 0),
      used_(this_thread_stack != nullptr ? this_thread_stack->used : 0) {}

Scratch::~Scratch() {
  if (this_thread_stack == nullptr) return;
  ScratchStack& stack = *this_thread_stack;
  for (std::size_t i = block_ == 0 ? 0 : block_ - 1; i < stack.in_use; ++i) {
    const int64_t kept = i < block_ ? used_ : 0;
    forbid(stack.blocks[i].data.get() + kept, stack.blocks[i].bytes - kept);
  }
  stack.in_use = block_;
  stack.used = used_;
  if (block_ != 0) return;
  if (thread_is_ending) {
    free_stack();
  } else {
    stack.trim();
  }
}

std::byte* Scratch::take_bytes(int64_t bytes) {
  if (bytes < 0 || bytes > kLargestRequest) run_out(bytes);
  const int64_t padded = round_up(std::max<int64_t>(bytes, 1), kAlignment) + kRedZone;
  ScratchStack& stack = open_stack();
  if (stack.in_use == 0 || stack.used + padded > stack.blocks[stack.in_use - 1].bytes) stack.advance(padded);
  std::byte* data = stack.blocks[stack.in_use - 1].data.get() + stack.used;
  stack.used += padded;
  permit(data, bytes);
  if (is_poisoning()) std::memset(data, 0xff, bytes);
  return data;
}

}  // namespace stridewise::impl
