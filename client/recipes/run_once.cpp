#include "inlay/recipes/run_once.hpp"

#include <array>
#include <utility>
#include <vector>

#include "client/recipes/held_lease.hpp"
#include "client/recipes/lease.hpp"
#include "client/recipes/script_wait.hpp"

namespace inlay {
namespace {

using detail::Caller;
using detail::RecipeScript;
using Effect = RecipeScript::Effect;
using std::chrono::milliseconds;

constexpr std::string_view kRunning = ":running";
constexpr std::string_view kWake = ":wake";

// Finding its own token means that an earlier reply was lost. Any further arguments are
// the tokens of the `run`s that this one is nested in.
constexpr std::string_view kClaim = R"(
local wake, running, result = unpack(KEYS)
local token, lease = unpack(args)
local stored = redis.call('GET', result)
if stored then return stored end
local runner = redis.call('GET', running)
if runner and runner ~= token then
  for i = 3, #args do
    if runner == args[i] then return {'itself'} end
  end
  return wait(wake, math.max(redis.call('PTTL', running), 0) + 1)
end
redis.call('SET', running, token, 'PX', lease)
return now
)";

// The first result stands, whoever holds the lease.
constexpr std::string_view kFinish = R"(
local wake, running, result = unpack(KEYS)
local stored = redis.call('SET', result, args[2], 'NX', 'GET', 'PX', args[3])
if redis.call('GET', running) == args[1] then redis.call('DEL', running) end
signal(wake)
return stored
)";

using Keys = std::array<std::string, 3>;

const RecipeScript& claim_script() {
  static const RecipeScript kScript(Effect::grows, {kClaim});
  return kScript;
}

// A `run` whose work the calling thread is in, for a scope.
class ActiveRun {
 public:
  explicit ActiveRun(std::string token) : token_(std::move(token)), outer_(innermost_) {
    innermost_ = this;
  }
  ActiveRun(const ActiveRun&) = delete;
  ActiveRun& operator=(const ActiveRun&) = delete;
  // Work that switches between fibers may end out of order.
  ~ActiveRun() {
    ActiveRun** place = &innermost_;
    while (*place != nullptr && *place != this) place = &(*place)->outer_;
    if (*place == this) *place = outer_;
  }

  static void append_tokens(std::vector<std::string>& args) {
    for (const ActiveRun* run = innermost_; run != nullptr; run = run->outer_) {
      if (!run->home_.is_forked()) args.push_back(run->token_);
    }
  }

 private:
  static constinit inline thread_local ActiveRun* innermost_ = nullptr;

  std::string token_;
  ActiveRun* outer_;
  detail::HomeProcess home_;
};

bool abandon(Caller& caller, const detail::Lease& lease) {
  std::string wake = lease.key.substr(0, lease.key.size() - kRunning.size());
  return detail::release_lease(caller.link, lease.key, wake.append(kWake), lease.token);
}

}  // namespace

struct RunOnce::Claim::Work {
  detail::CallerPool callers;
  Keys keys;
  milliseconds retention;
  std::unique_ptr<detail::HeldLease> lease;
};

RunOnce::Claim::Claim(std::string result) : result_(std::move(result)) {}
RunOnce::Claim::Claim(std::unique_ptr<Work> work) : work_(std::move(work)) {}
RunOnce::Claim::Claim(Claim&& other) noexcept = default;
RunOnce::Claim& RunOnce::Claim::operator=(Claim&& other) noexcept = default;
RunOnce::Claim::~Claim() = default;

const std::string& RunOnce::Claim::finish(std::string_view result) {
  // The work is done, so even a full server must take its result.
  static const RecipeScript kScript(Effect::drains, {kFinish});
  if (!work_) throw UsageError("this claim has no work to finish");
  if (work_->lease->is_inherited()) {
    throw UsageError("a forked child cannot finish its parent's claim");
  }
  Reply earlier = work_->callers.borrow()->link.run(
      kScript, work_->keys,
      {work_->lease->lease().token, result, detail::span_text(work_->retention)});
  work_->lease->forget();
  work_.reset();
  return result_.emplace(earlier.is_nil() ? std::string(result) : std::move(earlier).string());
}

struct RunOnce::State {
  Keys keys_of(std::string_view key) const {
    // Requests that lack their key must not share one result.
    if (key.empty()) throw UsageError("a RunOnce's key must not be empty");
    const auto of = [&](std::string_view role) { return (prefix + ':').append(key).append(role); };
    return {of(kWake), of(kRunning), of(":result")};
  }

  std::optional<Claim> to_claim(Caller& caller, const Keys& keys, const std::string& token,
                                Reply reply) const {
    if (reply.is_nil()) return std::nullopt;
    if (reply.type() == Reply::Type::string) return Claim(std::move(reply).string());
    if (reply.type() == Reply::Type::array) {
      throw UsageError("this thread would wait for itself: it is running the work of " + keys[2]);
    }
    detail::Lease lease{.key = keys[1],
                        .token = token,
                        .length = terms.length,
                        .server_start = milliseconds(reply.integer()),
                        .real_start = caller.link.sent_at()};
    auto held = std::make_unique<detail::HeldLease>(callers, caller.link, std::move(lease),
                                                    terms.renews, abandon);
    return Claim(
        std::make_unique<Claim::Work>(Claim::Work{callers, keys, retention, std::move(held)}));
  }

  // The arguments of `kClaim`, the first of which is a new token.
  std::vector<std::string> new_claim() const {
    return {callers.borrow()->link.new_token(), detail::span_text(terms.length)};
  }

  Pending<std::optional<Claim>> await_claim(std::string_view key,
                                            const std::vector<std::string>& args,
                                            milliseconds timeout) const {
    const Keys keys = keys_of(key);
    return detail::await_script(callers.borrow(), claim_script(), {keys.begin(), keys.end()}, args,
                                timeout,
                                [this, keys, token = args[0]](Caller& caller, Reply reply) {
                                  return to_claim(caller, keys, token, std::move(reply));
                                });
  }

  detail::CallerPool callers;
  std::string prefix;
  milliseconds retention;
  detail::LeaseTerms terms;
};

RunOnce::RunOnce(const StoreOrClient& target, std::string_view name, const RunOnceOptions& options)
    : state_(std::make_unique<State>(
          State{.callers = detail::CallerPool(target),
                .prefix = detail::key_prefix("once", name),
                .retention = detail::positive("retention", options.retention),
                .terms{options.lease, options.auto_renew}})) {}

RunOnce::~RunOnce() = default;

std::string RunOnce::run(std::string_view key, const std::function<std::string()>& work,
                         const std::stop_token& stop) {
  if (!work) throw UsageError("work must not be empty");
  std::vector<std::string> args = state_->new_claim();
  ActiveRun::append_tokens(args);
  std::optional<Claim> claim;
  while (!claim) claim = state_->await_claim(key, args, kForever).get(stop);
  if (const std::optional<std::string>& result = claim->result()) return *result;
  const ActiveRun active(args[0]);
  return claim->finish(work());
}

Pending<std::optional<RunOnce::Claim>> RunOnce::claim_async(std::string_view key,
                                                            milliseconds timeout) {
  return state_->await_claim(key, state_->new_claim(), timeout);
}

void RunOnce::forget(std::string_view key) {
  state_->callers.borrow()->link.call({"DEL", state_->keys_of(key)[2]});
}

}  // namespace inlay
