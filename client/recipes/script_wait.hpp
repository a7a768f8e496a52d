#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/recipes/caller_pool.hpp"
#include "client/recipes/link.hpp"
#include "client/waits/task.hpp"

namespace inlay::detail {

// Runs a script until it gives something else than `wait(keys[0], ms)`, and blocks in between. When
// `timeout` has passed on the server's clock, `wait` gives false. Used by one thread at a time.
class ScriptWait {
 public:
  // `keys` must outlive it.
  ScriptWait(Link& link, const RecipeScript& script, Link::Keys keys, std::vector<std::string> args,
             std::chrono::milliseconds timeout);

  // A wait that is cancelled has taken nothing, since only the script takes.
  Progress<Reply> step(Waiting waiting, const Wake& wake);

 private:
  // None if the script asks to wait.
  std::optional<Reply> evaluate();
  std::array<std::string_view, 6> block_command() const;
  // Rethrows the exception of a blocking read, unless the script can be run again.
  void recover();

  Link& link_;
  const RecipeScript& script_;
  Link::Keys keys_;
  std::vector<std::string> args_;
  std::string timeout_;
  // By the server's clock. Empty until the script has told it.
  std::string deadline_;

  // The blocking read that the script has asked for.
  Transport* blocked_on_ = nullptr;
  std::string span_;
  std::string after_id_;
  std::chrono::steady_clock::time_point blocked_at_;
  int quick_failures_ = 0;
};

// A ScriptWait on `keys`, or on the caller's own if there are none. `finish(Caller&, Reply)` gives
// its value.
template <class Finish>
auto await_script(CallerPool::Borrowed caller, const RecipeScript& script,
                  std::vector<std::string> keys, std::vector<std::string> args,
                  std::chrono::milliseconds timeout, Finish finish) {
  using Result = std::invoke_result_t<Finish&, Caller&, Reply>;
  ScriptWait wait(caller->link, script, keys.empty() ? caller->keys : keys, std::move(args),
                  timeout);
  return make_pending<Result>(
      [own = std::move(caller), kept = std::move(keys), steps = std::move(wait),
       last = std::move(finish)](Waiting waiting, const Wake& wake) mutable -> Progress<Result> {
        Progress<Reply> progress = steps.step(waiting, wake);
        if (progress.index() == 0) return std::get<0>(progress);
        return last(*own, std::get<1>(std::move(progress)));
      });
}

}  // namespace inlay::detail
