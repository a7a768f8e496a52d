#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace inlay::detail {

// A stretch of an RDB file with the costly work left undone. It points into nothing, so it may go
// to any thread.
struct SnapshotChunk {
  // A string in `bytes` that may be worth compressing, and so has no length in front of it yet. One
  // that is longer than `size` goes on in the texts that follow.
  struct Text {
    std::size_t offset;
    std::size_t size;
    std::size_t whole_size;
  };

  std::string bytes;
  std::vector<Text> texts;
};

}  // namespace inlay::detail
