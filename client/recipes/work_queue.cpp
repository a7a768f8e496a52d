#include <string>
#include <utility>

#include "client/recipes/caller_pool.hpp"
#include "client/recipes/jobs.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/work_queue_scripts.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using Effect = RecipeScript::Effect;

using namespace detail::work_queue;

std::string limit(std::string_view parameter, std::int64_t value) {
  return std::to_string(detail::not_negative(parameter, value));
}

}  // namespace

struct WorkQueue::State {
  State(const StoreOrClient& target, std::string prefix, const WorkQueueOptions& options)
      : group(options.group.empty() ? "default" : options.group),
        callers(target, std::move(prefix),
                {":stream", ":dead:" + group, ":taken:" + group, ":retained", ":retained-totals",
                 detail::kAbsentKey}),
        visibility_timeout(
            detail::span_text(detail::positive("visibility_timeout", options.visibility_timeout))),
        max_attempts(std::to_string(detail::positive("max_attempts", options.max_attempts))),
        retention(limit("retention", std::min(options.retention, detail::kLongestSpan).count())),
        max_jobs(limit("max_retained_jobs", options.max_retained_jobs)),
        max_bytes(limit("max_retained_bytes", options.max_retained_bytes)) {}

  Reply run(const RecipeScript& script, detail::Link::ArgList args) const {
    return callers.borrow()->run(script, args);
  }

  std::string group;
  detail::CallerPool callers;
  std::string visibility_timeout;
  std::string max_attempts;
  std::string retention;
  std::string max_jobs;
  std::string max_bytes;
};

WorkQueue::WorkQueue(const StoreOrClient& target, std::string_view name,
                     const WorkQueueOptions& options)
    : state_(std::make_unique<State>(target, detail::key_prefix("work", name), options)) {
  static const RecipeScript kScript(Effect::drains, {kShared, kJoin});
  if (!options.group.empty()) state_->run(kScript, {state_->group});
}

WorkQueue::~WorkQueue() = default;

std::string WorkQueue::push(std::string_view payload) {
  static const RecipeScript kScript(Effect::grows, {kShared, kPush});
  static const RecipeScript kMakeRoom(Effect::drains, {kShared, kDropRetained});
  State& s = *state_;
  try {
    return s.run(kScript, {s.group, payload}).string();
  } catch (const Error& error) {
    // On a full server, jobs that are done give way to one that is not.
    if (!std::string_view(error.what()).starts_with("OOM ") || s.run(kMakeRoom, {s.group}).is_nil())
      throw;
  }
  return s.run(kScript, {s.group, payload}).string();
}

Pending<std::optional<Job>> WorkQueue::take_async(std::chrono::milliseconds timeout) {
  static const RecipeScript kScript(Effect::drains, {kShared, kTake});
  State& s = *state_;
  return detail::await_job(
      s.callers, kScript,
      {s.group, s.retention, s.max_jobs, s.max_bytes, s.visibility_timeout, s.max_attempts},
      timeout);
}

bool WorkQueue::ack(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kShared, kAck});
  State& s = *state_;
  return !s.run(kScript, {s.group, s.retention, s.max_jobs, s.max_bytes, job.id,
                          std::to_string(job.attempt)})
              .is_nil();
}

bool WorkQueue::extend(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kShared, kExtend});
  State& s = *state_;
  return !s.run(kScript, {s.group, job.id, std::to_string(job.attempt)}).is_nil();
}

std::vector<Job> WorkQueue::dead_letters(std::size_t limit) {
  static const RecipeScript kScript(Effect::drains, {kShared, kDeadLetters});
  State& s = *state_;
  return detail::to_jobs(s.run(kScript, {s.group, detail::limit_text(limit)}));
}

bool WorkQueue::remove_dead_letter(std::string_view id) {
  static const RecipeScript kScript(Effect::drains, {kShared, kRemoveDeadLetter});
  return !state_->run(kScript, {state_->group, id}).is_nil();
}

void WorkQueue::remove_group() {
  static const RecipeScript kScript(Effect::drains, {kShared, kRemoveGroup});
  state_->run(kScript, {state_->group});
}

}  // namespace inlay
