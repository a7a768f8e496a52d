#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/error.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

// A pipeline's commands as a transport takes them. They must outlive it. Throws UsageError for an
// empty one.
class CommandBatch {
 public:
  explicit CommandBatch(const std::vector<std::vector<std::string>>& commands) {
    views_.reserve(commands.size());
    commands_.reserve(commands.size());
    for (const auto& args : commands) {
      if (args.empty()) throw UsageError("a command needs a name");
      commands_.emplace_back(views_.emplace_back(args.begin(), args.end()));
    }
  }
  CommandBatch(const CommandBatch&) = delete;
  CommandBatch& operator=(const CommandBatch&) = delete;

  std::span<const Args> commands() const { return commands_; }

 private:
  std::vector<std::vector<std::string_view>> views_;
  std::vector<Args> commands_;
};

}  // namespace inlay::detail
