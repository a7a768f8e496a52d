#include "client/recipes/renewer.hpp"

#include <algorithm>
#include <utility>

#include "client/recipes/lease.hpp"
#include "system/quiet_thread.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr milliseconds kLongestPause(250);

milliseconds share(milliseconds lease, int parts) {
  return std::max(lease / parts, milliseconds(1));
}

}  // namespace

Renewer::Renewer(const Link& model, std::string key, std::string token, const LockOptions& options,
                 Time granted)
    : key_(std::move(key)),
      token_(std::move(token)),
      options_(options),
      client_(model.transport().duplicate()),
      thread_(start_quiet_thread([this, granted] { run(granted); })) {}

Renewer::~Renewer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_signal_.notify_one();
  link_.transport().interrupt();
  thread_.join();
}

void Renewer::run(Time granted) noexcept {
  do {
    wait_for_next_renewal(granted);
  } while (!stopping_ && renew(granted));
  if (stopping_) return;
  lost_ = true;
  try {
    if (options_.on_lost) options_.on_lost();
  } catch (...) {
    // There is no caller on this thread to pass it to.
  }
}

void Renewer::wait_for_next_renewal(Time granted) {
  try {
    const ScopedDeadline deadline(link_, granted + share(options_.lease, 2));
    // Nothing writes to this key.
    link_.block(key_ + ":renewal", "0-0", share(options_.lease, 3));
  } catch (const std::exception&) {
    // Renewing early does no harm, as long as it does not spin.
    pause(std::min(share(options_.lease, 10), kLongestPause));
  }
}

// With the server out of reach, only this machine's clock can tell when to give the lease up.
bool Renewer::renew(Time& granted) {
  const Time end = granted + options_.lease;
  do {
    const Time start = steady_clock::now();
    // After a stall the server gets one more chance to answer, as its clock is the one that counts.
    const Time timeout_text = start + share(options_.lease, 4);
    try {
      const ScopedDeadline deadline(link_,
                                    start < end ? std::min(timeout_text, end) : timeout_text);
      if (!extend_lease(link_, key_, token_, options_.lease)) return false;
      granted = start;
      return true;
    } catch (const std::exception&) {
      const auto left = std::chrono::ceil<milliseconds>(end - steady_clock::now());
      if (!pause(std::min({left, share(options_.lease, 10), kLongestPause}))) return false;
    }
  } while (steady_clock::now() < end);
  return false;
}

// False if it is time to stop.
bool Renewer::pause(milliseconds span) {
  std::unique_lock lock(mutex_);
  return !stop_signal_.wait_for(lock, span, [&] { return stopping_.load(); });
}

}  // namespace inlay::detail
