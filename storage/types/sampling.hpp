#pragma once

// Random choice of several elements of a collection, in time that follows the number chosen.

#include <cstddef>
#include <cstdint>
#include <unordered_set>

#include "storage/keyspace/hash_table.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

// Whether a random sample may hold an element twice. If not, it is no larger than its collection.
enum class Repeats : bool { forbidden, allowed };

// Decides, element by element in one pass, on `wanted` out of `size`; every subset is as likely.
class Selection {
 public:
  Selection(Random& random, std::uint64_t wanted, std::uint64_t size)
      : random_(random), wanted_(wanted), left_(size) {}

  bool takes_next() {
    if (random_.below(left_--) >= wanted_) return false;
    --wanted_;
    return true;
  }

 private:
  Random& random_;
  std::uint64_t wanted_;
  std::uint64_t left_;
};

// Visits `count` indexes below `size`.
template <class Visit>
void sample_indexes(std::size_t size, Random& random, std::uint64_t count, Repeats repeats,
                    Visit&& visit) {
  if (repeats == Repeats::allowed || count == 1) {
    for (; count > 0; --count) visit(static_cast<std::size_t>(random.below(size)));
    return;
  }
  Selection selection(random, count, size);
  for (std::size_t index = 0; index < size; ++index) {
    if (selection.takes_next()) visit(index);
  }
}

template <class Node, class Visit>
void sample_nodes(const HashTable<Node>& table, Random& random, std::uint64_t count,
                  Repeats repeats, Visit&& visit) {
  if (repeats == Repeats::allowed || count == 1) {
    for (; count > 0; --count) visit(table.random(random));
  } else if (count > table.size() / 8) {
    Selection selection(random, count, table.size());
    table.for_each([&](const Node* node) {
      if (selection.takes_next()) visit(node);
    });
  } else {
    std::unordered_set<const void*> seen;
    seen.reserve(count);
    while (seen.size() < count) {
      const Node* node = table.random(random);
      if (seen.insert(node).second) visit(node);
    }
  }
}

}  // namespace inlay::detail
