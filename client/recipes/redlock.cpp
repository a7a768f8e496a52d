#include <algorithm>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/recipes/lease.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "inlay/recipes/locks.hpp"

namespace inlay {
namespace {

using detail::Link;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

// A server keeps deadlines to the millisecond, and so does `validity`.
constexpr milliseconds kRounding(2);

milliseconds jittered(milliseconds delay) {
  std::random_device source;
  return milliseconds(
      std::uniform_int_distribution<std::int64_t>((delay.count() + 1) / 2, delay.count())(source));
}

}  // namespace

struct Redlock::State {
  State(std::span<Client> clients, std::string_view name, const RedlockOptions& options)
      : links(clients.begin(), clients.end()),
        key(detail::key_prefix("redlock", name)),
        lease(detail::positive("lease", options.lease)),
        server_timeout(detail::positive("server_timeout", options.server_timeout)),
        retry_delay(detail::positive("retry_delay", options.retry_delay)) {
    if (links.empty()) throw UsageError("a Redlock needs at least one server");
    if (!(options.clock_drift >= 0 && options.clock_drift < 1)) {
      throw UsageError("clock_drift must be at least 0 and below 1");
    }
    usable = lease - std::chrono::ceil<milliseconds>(lease * options.clock_drift) - kRounding;
    if (usable <= milliseconds(0)) throw UsageError("lease leaves no time after clock_drift");
  }

  // Asks each server in turn. True if a majority agrees.
  template <class Step>
  bool poll(Step step) {
    std::size_t agreed = 0;
    for (Link& link : links) {
      try {
        const detail::ScopedDeadline deadline(link, detail::real_time_in(server_timeout));
        agreed += step(link) ? 1 : 0;
      } catch (const UsageError&) {
        throw;
      } catch (const Error&) {
        // The others may be enough.
      }
    }
    return agreed > links.size() / 2;
  }

  bool attempt() {
    token = links.front().new_token();
    const std::string span = detail::span_text(lease);
    const auto end = steady_clock::now() + usable;
    const bool granted = poll([&](Link& link) {
      const Reply owner = link.call({"SET", key, token, "NX", "GET", "PX", span});
      return owner.is_nil() || owner.string() == token;
    });
    if (!granted || steady_clock::now() >= end) {
      release();
      return false;
    }
    valid_until = end;
    return true;
  }

  // On every server, since one that seemed to fail may have granted it.
  void release() {
    valid_until.reset();
    poll([&](Link& link) { return detail::release_lease(link, key, key + ":wake", token); });
  }

  std::vector<Link> links;
  std::string key;
  milliseconds lease;
  milliseconds server_timeout;
  milliseconds retry_delay;
  milliseconds usable{};
  std::string token;
  // Set while locked.
  detail::RealDeadline valid_until;
};

Redlock::Redlock(std::span<Client> clients, std::string_view name, const RedlockOptions& options)
    : state_(std::make_unique<State>(clients, name, options)) {}

Redlock::~Redlock() {
  try {
    if (state_->valid_until) state_->release();
  } catch (const std::exception&) {
    // The lease runs out instead.
  }
}

bool Redlock::acquire(milliseconds timeout) {
  if (state_->valid_until) throw UsageError("a Redlock is not reentrant");
  const auto deadline = detail::real_time_in(timeout);
  while (!state_->attempt()) {
    if (steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_until(
        std::min(deadline, detail::real_time_in(jittered(state_->retry_delay))));
  }
  return true;
}

void Redlock::lock() { acquire(milliseconds::max()); }

bool Redlock::unlock() {
  if (!state_->valid_until) throw UsageError("unlock of a Redlock that is not locked");
  const bool valid = validity() > milliseconds(0);
  state_->release();
  return valid;
}

milliseconds Redlock::validity() const {
  if (!state_->valid_until) return {};
  return std::max(std::chrono::floor<milliseconds>(*state_->valid_until - steady_clock::now()), {});
}

bool Redlock::extend() {
  State& s = *state_;
  if (validity() == milliseconds(0)) return false;
  const auto end = steady_clock::now() + s.usable;
  const bool granted =
      s.poll([&](Link& link) { return detail::extend_lease(link, s.key, s.token, s.lease); });
  if (!granted || validity() == milliseconds(0)) return false;
  s.valid_until = end;
  return true;
}

}  // namespace inlay
