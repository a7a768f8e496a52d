#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"
#include "protocol/copy_bytes.hpp"

namespace inlay::detail {

// A copy of a command's arguments, for one that runs later. Moving it keeps `view` valid.
class OwnedArgs {
 public:
  OwnedArgs() = default;
  explicit OwnedArgs(Args args) {
    std::size_t size = 0;
    for (const std::string_view arg : args) size += arg.size();
    bytes_.resize(size);
    args_.reserve(args.size());
    char* out = bytes_.data();
    for (const std::string_view arg : args) {
      args_.emplace_back(out, arg.size());
      out = copy_bytes(out, arg);
    }
  }
  OwnedArgs(OwnedArgs&&) = default;
  OwnedArgs& operator=(OwnedArgs&&) = default;

  Args view() const { return args_; }
  std::size_t memory_usage() const {
    return bytes_.size() + args_.size() * sizeof(std::string_view);
  }

 private:
  std::vector<char> bytes_;
  std::vector<std::string_view> args_;
};

}  // namespace inlay::detail
