#include "client/recipes/link.hpp"

#include <fmt/format.h>

#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/held_locks.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/random_ids.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr int kAttempts = 3;

Reply checked(Reply reply) {
  if (reply.is_error()) throw Error(reply.string());
  if (reply.type() == Reply::Type::status && reply.string() == "QUEUED") {
    throw UsageError("a recipe cannot run within a transaction; DISCARD it");
  }
  return reply;
}

bool is_unreachable(const Error& error) {
  return dynamic_cast<const ConnectionError*>(&error) != nullptr &&
         dynamic_cast<const LoginRefused*>(&error) == nullptr;
}

bool is_wait(const Reply& reply) {
  return reply.type() == Reply::Type::array && reply.array().at(0).string() == "wait";
}

}  // namespace

Link::Link(Client& client)
    : client_(client), id_(fmt::format("{:016x}{:016x}", random_bits(), random_bits())) {}

std::shared_ptr<HeldLocks> Link::held_locks() const {
  if (!client_.locks_) client_.locks_ = std::make_shared<HeldLocks>();
  return client_.locks_;
}

bool Link::is_overdue() const { return deadline_ && steady_clock::now() >= *deadline_; }

void Link::set_deadline(RealDeadline deadline) {
  transport().set_deadline(deadline);
  deadline_ = deadline;
}

// Once an attempt is in doubt, no later failure can show that the step did not run.
template <class Step>
auto Link::with_retries(Step step) {
  bool is_in_doubt = false;
  sent_at_ = steady_clock::now();
  for (int attempt = 1;; ++attempt) {
    const auto has_time = [&] { return attempt < kAttempts && !is_overdue(); };
    try {
      return step();
    } catch (const OutcomeUnknown&) {
      is_in_doubt = has_lost_reply_ = true;
      if (!has_time() || !transport().reopen()) throw;
    } catch (const Error& error) {
      if (is_failover_error(error.what())) {
        if (transport().disconnect() && has_time()) continue;
      } else if (is_unreachable(error) && has_time() && transport().reopen()) {
        continue;
      }
      if (!is_in_doubt) throw;
      throw OutcomeUnknown(
          fmt::format("outcome unknown: a reply was lost, then: {}", error.what()));
    }
  }
}

Reply Link::call(ArgList args) {
  return with_retries([&] { return checked(transport().call(args)); });
}

std::vector<Reply> Link::pipeline(std::span<const Args> commands) {
  return with_retries([&] {
    std::vector<Reply> replies = transport().pipeline(commands);
    for (Reply& reply : replies) reply = checked(std::move(reply));
    return replies;
  });
}

Reply Link::evaluate(const RecipeScript& script, Keys keys, Args args, std::string_view deadline,
                     std::string_view timeout) {
  has_run_script_ = true;
  const std::string key_count = std::to_string(keys.size());
  const std::string call = std::to_string(++counter_);
  std::vector<std::string_view> command = {"EVALSHA", script.digest(), key_count};
  command.insert(command.end(), keys.begin(), keys.end());
  command.insert(command.end(), {call, deadline, timeout});
  command.insert(command.end(), args.begin(), args.end());
  return with_retries([&] {
    Reply reply = transport().call(command);
    if (reply.is_error() && reply.string().starts_with("NOSCRIPT")) {
      command[0] = "EVAL";
      command[1] = script.source();
      reply = transport().call(command);
    }
    return checked(std::move(reply));
  });
}

Reply Link::run(const RecipeScript& script, Keys keys, ArgList args) {
  return run(script, keys, Args(args));
}

Reply Link::run(const RecipeScript& script, Keys keys, Args args) {
  return evaluate(script, keys, args, "", "0");
}

Reply Link::await(const RecipeScript& script, Keys keys, ArgList args, milliseconds timeout) {
  const std::string timeout_text = span_text(timeout);
  std::string deadline;
  int quick_failures = 0;
  for (;;) {
    Reply reply = evaluate(script, keys, args, deadline, timeout_text);
    if (!is_wait(reply)) return reply;
    deadline = std::to_string(reply.array().at(1).integer());
    const milliseconds span(reply.array().at(2).integer());
    if (span == milliseconds(0)) continue;

    const auto start = steady_clock::now();
    try {
      block(keys[0], reply.array().at(3).string(), span);
      quick_failures = 0;
    } catch (const ConnectionError& error) {
      // A proxy may cut a long wait any number of times, but one that fails at once would spin.
      quick_failures =
          steady_clock::now() - start < std::chrono::seconds(1) ? quick_failures + 1 : 0;
      if (quick_failures == kAttempts || !transport().reopen()) throw ConnectionError(error.what());
    } catch (const Error& error) {
      if (!is_failover_error(error.what()) || ++quick_failures == kAttempts ||
          !transport().disconnect())
        throw;
    }
  }
}

void Link::block(std::string_view stream, std::string_view id, milliseconds span) {
  checked(client_.call("XREAD", "BLOCK", span.count(), "STREAMS", stream, id));
}

}  // namespace inlay::detail
