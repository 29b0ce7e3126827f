#pragma once

#include "base/strings.h"

#include <bit>

namespace cudashim::report {

// A set of ranks, hosts or processes. They are mostly consecutive, and then cost two bits each.
class NumberSet {
public:
  // Returns how many bytes the set grew by. `number` is not negative.
  size_t insert(long number) {
    size_t before = words_.capacity();
    size_t at = place_of(number);
    if (at == words_.size() || words_[at].index != number / 64)
      words_.insert(words_.begin() + at, {number / 64, 0});
    words_[at].bits |= uint64_t{1} << number % 64;
    return (words_.capacity() - before) * sizeof(Word);
  }

  bool contains(long number) const {
    size_t at = place_of(number);
    return at < words_.size() && words_[at].index == number / 64 &&
           (words_[at].bits >> number % 64 & 1);
  }

  bool empty() const { return words_.empty(); }

  size_t size() const {
    size_t count = 0;
    for (const Word& word : words_)
      count += std::popcount(word.bits);
    return count;
  }

  // In rising order.
  std::vector<long> numbers() const {
    std::vector<long> all;
    for (const Word& word : words_)
      for (uint64_t bits = word.bits; bits; bits &= bits - 1)
        all.push_back(word.index * 64 + std::countr_zero(bits));
    return all;
  }

  // {"0-2", "4"}.
  Strings ranges() const {
    Strings pieces;
    std::vector<long> all = numbers();
    for (size_t first = 0, last = 0; first < all.size(); first = ++last) {
      while (last + 1 < all.size() && all[last + 1] - 1 == all[last])
        ++last;
      pieces.push_back(last == first ? cat(all[first]) : cat(all[first], '-', all[last]));
    }
    return pieces;
  }

private:
  struct Word {
    long index;
    uint64_t bits;
  };

  size_t place_of(long number) const {
    return std::partition_point(words_.begin(), words_.end(),
                                [number](const Word& word) { return word.index < number / 64; }) -
           words_.begin();
  }

  std::vector<Word> words_;
};

} // namespace cudashim::report
