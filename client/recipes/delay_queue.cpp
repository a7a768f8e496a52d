#include "client/recipes/delayed_jobs.hpp"
#include "client/recipes/parameters.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay {

using std::chrono::milliseconds;

DelayQueue::DelayQueue(const StoreOrClient& target, std::string_view name,
                       const DelayQueueOptions& options)
    : jobs_(std::make_unique<detail::DelayedJobs>(target, detail::key_prefix("delay", name),
                                                  options)) {}

DelayQueue::~DelayQueue() = default;

std::string DelayQueue::schedule(std::string_view payload, milliseconds delay) {
  return jobs_->schedule(payload, delay);
}

bool DelayQueue::schedule_keyed(std::string_view key, std::string_view payload,
                                milliseconds delay) {
  return jobs_->schedule_keyed(key, payload, delay);
}

bool DelayQueue::reschedule(std::string_view id, milliseconds delay) {
  return jobs_->reschedule(id, delay);
}

bool DelayQueue::cancel(std::string_view id) { return jobs_->cancel(id); }

Pending<std::optional<Job>> DelayQueue::take_async(milliseconds timeout) {
  return jobs_->take(timeout);
}

bool DelayQueue::ack(const Job& job) { return jobs_->ack(job); }

bool DelayQueue::postpone(const Job& job, milliseconds delay) {
  return jobs_->postpone(job, delay);
}

std::size_t DelayQueue::size() { return jobs_->size(); }

std::vector<Job> DelayQueue::dead_letters(std::size_t limit) { return jobs_->dead_letters(limit); }

}  // namespace inlay
