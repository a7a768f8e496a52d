#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/recipes/link.hpp"
#include "client/recipes/receipt.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay::detail {

// The jobs of a delay queue, under any key prefix. Its operations are DelayQueue's. Used by one
// thread at a time.
class DelayedJobs {
 public:
  // With `drains`, jobs are taken in even when the server is full.
  DelayedJobs(Client& client, const std::string& prefix, const DelayQueueOptions& options,
              RecipeScript::Effect scheduling = RecipeScript::Effect::grows);

  // A sorted set of the jobs that are not dead, scored by the millisecond at which each is due.
  const std::string& due_key() const { return keys_[2]; }

  std::string schedule(std::string_view payload, std::chrono::milliseconds delay);
  bool cancel(std::string_view id);
  std::optional<Job> take(std::chrono::milliseconds timeout);
  bool ack(const Job& job);
  bool postpone(const Job& job, std::chrono::milliseconds delay);
  std::size_t size();
  std::vector<Job> dead_letters(std::size_t limit);

 private:
  Link link_;
  Receipt receipt_;
  RecipeScript::Effect scheduling_;
  std::array<std::string, 7> keys_;
  std::string visibility_timeout_;
  std::string max_attempts_;
};

}  // namespace inlay::detail
