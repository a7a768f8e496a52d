#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

namespace detail {
class DelayedJobs;
}  // namespace detail

// One delivery of a job. Jobs are delivered at least once, so their work should be safe to repeat.
struct Job {
  std::string id{};
  std::string payload{};
  // 1 at the first delivery.
  std::int64_t attempt = 0;
  // In a DelayQueue, changes when the job is replaced or rescheduled.
  std::int64_t version = 0;
};

struct DelayQueueOptions {
  // A job that is not acknowledged for this long is delivered again.
  std::chrono::milliseconds visibility_timeout = std::chrono::seconds(30);
  // When a job comes due after this many deliveries, `take` makes it a dead letter.
  std::int64_t max_attempts = 5;
};

// Jobs that each go to one consumer when they are due, earliest first.
class INLAY_API DelayQueue {
 public:
  DelayQueue(const StoreOrClient& target, std::string_view name,
             const DelayQueueOptions& options = {});
  ~DelayQueue();

  // Returns the new job's id.
  std::string schedule(std::string_view payload, std::chrono::milliseconds delay);
  // The same, with the caller's key as the id. It replaces a job that has this id, and then gives
  // false.
  bool schedule_keyed(std::string_view key, std::string_view payload,
                      std::chrono::milliseconds delay);
  // Makes a job due `delay` from now, as if it were new, whether it is waiting, taken or dead.
  // False if there is none.
  bool reschedule(std::string_view id, std::chrono::milliseconds delay);
  // Removes a job, whether it is waiting, taken or dead. False if there is none.
  bool cancel(std::string_view id);

  // Claims a job that is due, waiting up to `timeout` for one.
  std::optional<Job> take(std::chrono::milliseconds timeout = {},
                          const std::stop_token& stop = {}) {
    return take_async(timeout).get(stop);
  }
  Pending<std::optional<Job>> take_async(std::chrono::milliseconds timeout);

  // These two do nothing, and give false, if the job is gone, replaced, rescheduled or delivered
  // again.

  // Removes a job that is done.
  bool ack(const Job& job);
  // Makes a taken job due `delay` from now: to retry it then, or to keep it for that long.
  bool postpone(const Job& job, std::chrono::milliseconds delay);

  // The jobs that are waiting or taken.
  std::size_t size();
  // Oldest first. They stay until they are cancelled.
  std::vector<Job> dead_letters(std::size_t limit = 100);

 private:
  std::unique_ptr<detail::DelayedJobs> jobs_;
};

struct WorkQueueOptions {
  // Each group gets every job, and gives it to one of its consumers. A group that is named here is
  // joined at construction. Otherwise the object may be just a producer, and joins the group
  // "default" at its first `take`.
  std::string group{};
  // As for a DelayQueue. The consumers of a group should agree on these.
  std::chrono::milliseconds visibility_timeout = std::chrono::seconds(30);
  std::int64_t max_attempts = 5;
  // How long an acknowledged job is kept for a group that joins late. Past either limit, or when
  // the server is full, the oldest go sooner. The bytes are those of the payloads.
  std::chrono::milliseconds retention = std::chrono::minutes(10);
  std::int64_t max_retained_jobs = 100'000;
  std::int64_t max_retained_bytes = std::int64_t{64} << 20;
};

// Jobs in the order of their arrival, on a stream. A job is kept until every group has acknowledged
// it and its retention is over, and a new group starts with the oldest that is kept.
class INLAY_API WorkQueue {
 public:
  WorkQueue(const StoreOrClient& target, std::string_view name,
            const WorkQueueOptions& options = {});
  ~WorkQueue();

  // Returns the new job's id.
  std::string push(std::string_view payload);

  // Claims an abandoned job or else the next one, waiting up to `timeout` for either.
  std::optional<Job> take(std::chrono::milliseconds timeout = {},
                          const std::stop_token& stop = {}) {
    return take_async(timeout).get(stop);
  }
  Pending<std::optional<Job>> take_async(std::chrono::milliseconds timeout);

  // These two do nothing, and give false, if the job is gone or has been delivered again.

  // Marks a job as done for this group.
  bool ack(const Job& job);
  // Starts its visibility timeout again.
  bool extend(const Job& job);

  // This group's, oldest first, each under a new id. They stay until they are removed.
  std::vector<Job> dead_letters(std::size_t limit = 100);
  bool remove_dead_letter(std::string_view id);

  // Removes this group and its dead letters, so that no job is kept for it.
  void remove_group();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay
