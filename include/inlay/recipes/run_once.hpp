#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

struct RunOnceOptions {
  // How long a key's result is kept. After that its work runs again.
  std::chrono::milliseconds retention = std::chrono::hours(24);
  // As for a Lock: how long others wait for a caller that died while it ran the work.
  std::optional<std::chrono::milliseconds> lease{};
  std::optional<bool> auto_renew{};
};

// Runs a piece of work once for each key, and gives its result to all who ask with that key: for
// requests that are retried, and jobs that are delivered twice.
class INLAY_API RunOnce {
 public:
  // A key's result, or else the sole right to make it. If it is destroyed without a result, the
  // next caller gets that right. Used by one thread at a time.
  class INLAY_API Claim {
   public:
    struct Work;

    explicit Claim(std::string result);
    explicit Claim(std::unique_ptr<Work> work);
    Claim(Claim&& other) noexcept;
    Claim& operator=(Claim&& other) noexcept;
    ~Claim();

    // None if the work is this caller's to do.
    const std::optional<std::string>& result() const { return result_; }
    // Stores the work's result, and returns the key's. That is another caller's, if this one's
    // lease ran out and the other finished first. If it throws, it may be called again.
    const std::string& finish(std::string_view result);

   private:
    std::optional<std::string> result_;
    std::unique_ptr<Work> work_;
  };

  RunOnce(const StoreOrClient& target, std::string_view name, const RunOnceOptions& options = {});
  ~RunOnce();

  // The key's result, for which it calls `work` if there is none. While one caller runs the work,
  // the others wait. What `work` throws is passed on, and the next caller runs it.
  std::string run(std::string_view key, const std::function<std::string()>& work,
                  const std::stop_token& stop = {});

  // The first half of `run`. None if another caller is still running the work after `timeout`.
  std::optional<Claim> claim(std::string_view key, std::chrono::milliseconds timeout = {},
                             const std::stop_token& stop = {}) {
    return claim_async(key, timeout).get(stop);
  }
  Pending<std::optional<Claim>> claim_async(std::string_view key,
                                            std::chrono::milliseconds timeout = kForever);

  // Deletes the key's result, so that its work runs again.
  void forget(std::string_view key);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay
