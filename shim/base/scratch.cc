// A vfork child shares its parent's memory and never returns from a successful exec, so whatever it
// mapped would leak. Blocks therefore come from a fixed pool, and such a child has the kernel clear
// its block's `busy` word when it execs or exits.
#include "shim/base/scratch.h"

#include "shim/base/process.h"

#include <atomic>

namespace cudashim::shim {

struct Scratch::Block {
  std::atomic<int> busy;
  char* memory;
};

namespace {

constexpr size_t block_size = 2 << 20;
// One for each thread that waits for the helper. A compiler may launch its tool on every core.
constinit Scratch::Block pool[1024]{};

// Where huge pages are the default, the first byte used could otherwise cost the whole block.
char* map_block() {
  char* memory = map_memory(block_size, MAP_PRIVATE);
  if (memory)
    sys(SYS_madvise, memory, block_size, MADV_NOHUGEPAGE);
  return memory;
}

} // namespace

bool Scratch::claim() {
  for (Block& block : pool) {
    if (block.busy.exchange(1) != 0)
      continue;
    if (!block.memory)
      block.memory = map_block();
    if (!block.memory) {
      block.busy = 0;
      return false;
    }
    block_ = &block;
    in_vfork_child_ = in_vfork_child();
    if (in_vfork_child_)
      sys(SYS_set_tid_address, &block.busy);
    return true;
  }
  return false;
}

void Scratch::release() {
  if (in_vfork_child_)
    sys(SYS_set_tid_address, 0);
  sys(SYS_munmap, block_->memory, block_size);
  block_->memory = nullptr;
  block_->busy = 0;
}

char* Scratch::bytes(size_t size) {
  size = (size + 15) & ~size_t{15};
  if (size > block_size - used_ || (!block_ && !claim()))
    return nullptr;
  used_ += size;
  return block_->memory + used_ - size;
}

const char* Scratch::copy(View original) {
  return (text(original.size() + 1) << original).c_str();
}

} // namespace cudashim::shim
