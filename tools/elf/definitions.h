#pragma once

#include "base/strings.h"

namespace cudashim::elf {

// Whether a file defines a name, by its hash table alone. No name is read, so this is fast and
// small even for a library with 100,000 symbols. A wrong yes is possible, and very rare.
class Definitions {
public:
  struct Name {
    explicit Name(std::string_view name);
    uint32_t hash = 5381;
  };

  // A file whose tables are damaged counts as defining everything.
  explicit Definitions(const std::string& path);
  bool has(Name name) const;

private:
  bool is_damaged_ = false;
  uint32_t first_hashed_ = 0;
  std::vector<uint32_t> buckets_, chains_;
  std::vector<uint32_t> hashes_; // Sorted. Only for a file without a GNU hash table.
};

} // namespace cudashim::elf
