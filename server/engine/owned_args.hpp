#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"

namespace inlay::detail {

// A copy of a command's words, for one that runs later. Moving it keeps `view` valid.
class OwnedArgs {
 public:
  OwnedArgs() = default;
  explicit OwnedArgs(Args args) {
    std::size_t size = 0;
    for (const std::string_view word : args) size += word.size();
    bytes_.resize(size);
    words_.reserve(args.size());
    char* out = bytes_.data();
    for (const std::string_view word : args) {
      words_.emplace_back(out, word.size());
      out = std::ranges::copy(word, out).out;
    }
  }
  OwnedArgs(OwnedArgs&&) = default;
  OwnedArgs& operator=(OwnedArgs&&) = default;

  Args view() const { return words_; }
  std::size_t memory_usage() const {
    return bytes_.size() + words_.size() * sizeof(std::string_view);
  }

 private:
  std::vector<char> bytes_;
  std::vector<std::string_view> words_;
};

}  // namespace inlay::detail
