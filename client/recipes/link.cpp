#include "client/recipes/link.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/held_locks.hpp"
#include "client/recipes/random_ids.hpp"
#include "client/store/pooled_transport.hpp"
#include "client/store/state.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// On a Store, each hand-over of a folder may lose a reply, and several can come in a row. So a step
// that loses its replies within this time is tried this often.
constexpr int kLostRepliesOnStore = 32;
constexpr std::chrono::seconds kLostRepliesSpan(10);

bool is_unreachable(const Error& error) {
  return dynamic_cast<const ConnectionError*>(&error) != nullptr &&
         dynamic_cast<const LoginRefused*>(&error) == nullptr;
}

StoreState::Process& process_of(const Store& store) { return StoreAccess::state(store)->process(); }

}  // namespace

Link::Link(StoreOrClient target)
    : target_(std::move(target)), id_(fmt::format("{:016x}{:016x}", random_bits(), random_bits())) {
  if (const Store* store = target_.store())
    pooled_ = make_pooled_transport(process_of(*store).pool);
}

Reply Link::checked(Reply reply) {
  if (reply.is_error()) throw Error(reply.string());
  if (reply.type() == Reply::Type::status && reply.string() == "QUEUED") {
    throw UsageError("a recipe cannot run within a transaction; DISCARD it");
  }
  return reply;
}

std::shared_ptr<HeldLocks> Link::held_locks() const {
  if (const Store* store = target_.store()) return process_of(*store).locks;
  std::shared_ptr<HeldLocks>& locks = target_.client()->locks_;
  if (!locks) locks = std::make_shared<HeldLocks>();
  return locks;
}

int Link::max_lost_replies() const { return pooled_ ? kLostRepliesOnStore : kAttempts; }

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
      const bool may_go_on = attempt < max_lost_replies() && !is_overdue() &&
                             steady_clock::now() - sent_at_ < kLostRepliesSpan;
      if (!(has_time() || may_go_on) || !transport().reopen()) throw;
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
  std::vector<std::string_view> command;
  command.reserve(6 + keys.size() + args.size());
  command.insert(command.end(), {"EVALSHA", script.digest(), key_count});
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

void Link::block(std::string_view stream, std::string_view id, milliseconds span) {
  const std::string timeout = std::to_string(span.count());
  checked(transport().call(
      std::array<std::string_view, 6>{"XREAD", "BLOCK", timeout, "STREAMS", stream, id}));
}

}  // namespace inlay::detail
