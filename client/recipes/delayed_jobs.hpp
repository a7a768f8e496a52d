#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/recipes/caller_pool.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay::detail {

// The jobs of a delay queue, under any key prefix. Its operations are DelayQueue's. Any thread may
// use it.
class DelayedJobs {
 public:
  // With `drains`, jobs are taken in even when the server is full.
  DelayedJobs(const StoreOrClient& target, const std::string& prefix,
              const DelayQueueOptions& options,
              RecipeScript::Effect scheduling = RecipeScript::Effect::grows);

  // A sorted set of the jobs that are not dead, scored by the millisecond at which each is due.
  const std::string& due_key() const { return due_key_; }

  std::string schedule(std::string_view payload, std::chrono::milliseconds delay);
  bool schedule_keyed(std::string_view key, std::string_view payload,
                      std::chrono::milliseconds delay);
  bool reschedule(std::string_view id, std::chrono::milliseconds delay);
  bool cancel(std::string_view id);
  Pending<std::optional<Job>> take(std::chrono::milliseconds timeout);
  bool ack(const Job& job);
  bool postpone(const Job& job, std::chrono::milliseconds delay);
  std::size_t size();
  std::vector<Job> dead_letters(std::size_t limit);

 private:
  Reply run(const RecipeScript& script, Link::ArgList args) const {
    return callers_.borrow()->run(script, args);
  }

  CallerPool callers_;
  RecipeScript::Effect scheduling_;
  std::string due_key_;
  std::string visibility_timeout_;
  std::string max_attempts_;
};

}  // namespace inlay::detail
