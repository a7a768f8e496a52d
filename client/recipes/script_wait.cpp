#include "client/recipes/script_wait.hpp"

#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/parameters.hpp"
#include "client/waits/stepped_call.hpp"

namespace inlay::detail {
namespace {

using std::chrono::steady_clock;

bool is_wait(const Reply& reply) {
  return reply.type() == Reply::Type::array && reply.array().at(0).string() == "wait";
}

}  // namespace

ScriptWait::ScriptWait(Link& link, const RecipeScript& script, Link::Keys keys,
                       std::vector<std::string> args, std::chrono::milliseconds timeout)
    : link_(link),
      script_(script),
      keys_(keys),
      args_(std::move(args)),
      timeout_(span_text(timeout)) {}

Progress<Reply> ScriptWait::step(Waiting waiting, const Wake& wake) {
  for (;;) {
    if (blocked_on_ == nullptr) {
      if (waiting == Waiting::cancel) throw Cancelled();
      if (std::optional<Reply> reply = evaluate()) return std::move(*reply);
      blocked_on_ = &link_.transport();
    }
    try {
      Progress<Reply> read = step_call(*blocked_on_, block_command(), waiting, wake);
      if (read.index() == 0) return read;
      Link::checked(std::get<Reply>(std::move(read)));
      quick_failures_ = 0;
    } catch (const ConnectionError&) {
      // The read changes nothing, so even a cancel that has cost the connection has worked.
      waiting == Waiting::cancel ? static_cast<void>(blocked_on_->reopen()) : recover();
    } catch (const Error&) {
      recover();
    }
    blocked_on_ = nullptr;
  }
}

std::optional<Reply> ScriptWait::evaluate() {
  const std::vector<std::string_view> args(args_.begin(), args_.end());
  for (;;) {
    Reply reply = link_.evaluate(script_, keys_, args, deadline_, timeout_);
    if (!is_wait(reply)) return reply;
    const std::vector<Reply>& parts = reply.array();
    deadline_ = std::to_string(parts.at(1).integer());
    if (parts.at(2).integer() == 0) continue;
    span_ = std::to_string(parts[2].integer());
    after_id_ = parts.at(3).string();
    blocked_at_ = steady_clock::now();
    return std::nullopt;
  }
}

std::array<std::string_view, 6> ScriptWait::block_command() const {
  return {"XREAD", "BLOCK", span_, "STREAMS", keys_[0], after_id_};
}

void ScriptWait::recover() {
  try {
    throw;
  } catch (const ConnectionError& error) {
    // A proxy may cut a long wait any number of times, but one that fails at once would spin.
    const bool is_quick = steady_clock::now() - blocked_at_ < std::chrono::seconds(1);
    quick_failures_ = is_quick ? quick_failures_ + 1 : 0;
    if (quick_failures_ >= link_.max_lost_replies() || !link_.transport().reopen()) {
      throw ConnectionError(error.what());
    }
  } catch (const Error& error) {
    if (!is_failover_error(error.what()) || ++quick_failures_ >= Link::kAttempts ||
        !link_.transport().disconnect()) {
      throw;
    }
  }
}

}  // namespace inlay::detail
