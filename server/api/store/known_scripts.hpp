#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/args.hpp"
#include "server/api/store/owner_record.hpp"

namespace inlay::detail {

// The scripts that this process has given to SCRIPT LOAD. They are not part of the data, so each
// new owner is given them again. Any thread may use it.
class KnownScripts {
 public:
  // Takes note of a command that has not failed.
  void note(Args args) {
    if (args.size() < 2 || !is_keyword(args[0], "script")) return;
    const std::lock_guard lock(mutex_);
    if (is_keyword(args[1], "load")) sources_.emplace(args.back());
    if (is_keyword(args[1], "flush")) sources_.clear();
  }

  std::vector<std::string> missing_from(OwnerId owner) const {
    const std::lock_guard lock(mutex_);
    if (given_to_ == owner) return {};
    return {sources_.begin(), sources_.end()};
  }
  void note_given_to(OwnerId owner) {
    const std::lock_guard lock(mutex_);
    given_to_ = owner;
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> sources_;
  std::optional<OwnerId> given_to_;
};

}  // namespace inlay::detail
