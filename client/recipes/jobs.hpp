#pragma once

// Jobs as the queues' scripts give them: {id, payload, attempt}, and perhaps a version.

#include <optional>
#include <utility>
#include <vector>

#include "client/recipes/script_wait.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay::detail {

inline std::optional<Job> to_job(Reply reply) {
  if (reply.is_nil()) return std::nullopt;
  std::vector<Reply> parts = std::move(reply).array();
  return Job{.id = std::move(parts.at(0)).string(),
             .payload = std::move(parts.at(1)).string(),
             .attempt = parts.at(2).integer(),
             .version = parts.size() > 3 ? parts[3].integer() : 0};
}

inline Pending<std::optional<Job>> await_job(const CallerPool& callers, const RecipeScript& script,
                                             std::vector<std::string> args,
                                             std::chrono::milliseconds timeout) {
  return await_script(callers.borrow(), script, {}, std::move(args), timeout,
                      [](Caller&, Reply reply) { return to_job(std::move(reply)); });
}

inline std::vector<Job> to_jobs(Reply reply) {
  std::vector<Job> jobs;
  for (Reply& element : std::move(reply).array()) jobs.push_back(*to_job(std::move(element)));
  return jobs;
}

}  // namespace inlay::detail
