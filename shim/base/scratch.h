#pragma once

#include "shim/base/text.h"

namespace cudashim::shim {

inline constexpr size_t path_limit = 4096;

// Working memory for one hook call, since the caller's stack may be small and its heap locked.
// It costs nothing until it is used. Without memory, pointers are null and texts are not whole().
class Scratch {
public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (block_)
      release();
  }

  char* bytes(size_t size);
  Text text(size_t capacity = path_limit) { return {bytes(capacity), capacity}; }
  char** pointers(size_t count) { return reinterpret_cast<char**>(bytes(count * sizeof(char*))); }
  const char* copy(View original);

  // Gives back, at the end of a scope, what was taken in it.
  class Temporary {
  public:
    explicit Temporary(Scratch& scratch) : scratch_(scratch), used_(scratch.used_) {}
    ~Temporary() { scratch_.used_ = used_; }

  private:
    Scratch& scratch_;
    size_t used_;
  };

  struct Block;

private:
  bool claim();
  void release();

  Block* block_ = nullptr;
  size_t used_ = 0;
  bool in_vfork_child_ = false;
};

} // namespace cudashim::shim
