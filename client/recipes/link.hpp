#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/recipes/recipe_script.hpp"
#include "client/transport.hpp"
#include "inlay/recipes/store_or_client.hpp"

namespace inlay::detail {

// How a recipe reaches its server. All that goes through it must be safe to repeat: when the
// connection breaks, or the server has become a replica, it is sent again on a new one, a few
// times. An error reply throws Error. Used by one thread at a time.
class Link {
 public:
  using Keys = std::span<const std::string>;
  using ArgList = std::initializer_list<std::string_view>;

  // How often a step is tried.
  static constexpr int kAttempts = 3;

  explicit Link(StoreOrClient target);

  // Throws for an error reply, and for one that shows an open transaction.
  static Reply checked(Reply reply);

  Transport& transport() const { return pooled_ ? *pooled_ : target_.client()->transport(); }
  std::shared_ptr<HeldLocks> held_locks() const;
  // Tells this object from every other, anywhere.
  const std::string& id() const { return id_; }
  std::string new_token() { return id_ + ':' + std::to_string(++counter_); }

  Reply call(ArgList args);
  std::vector<Reply> pipeline(std::span<const Args> commands);
  Reply run(const RecipeScript& script, Keys keys, ArgList args = {});
  Reply run(const RecipeScript& script, Keys keys, Args args);
  // Until the stream has an entry after `id`, or `span` has passed on the server's clock. It is not
  // repeated, as the span would be wrong by then.
  void block(std::string_view stream, std::string_view id, std::chrono::milliseconds span);

  bool has_run_script() const { return has_run_script_; }
  // If so, a request may yet reach the server, long after it was sent.
  bool has_lost_reply() const { return has_lost_reply_; }
  // A moment before the latest step first ran.
  std::chrono::steady_clock::time_point sent_at() const { return sent_at_; }

 private:
  friend class ScopedDeadline;
  friend class ScriptWait;

  void set_deadline(RealDeadline deadline);
  bool is_overdue() const;
  int max_lost_replies() const;
  template <class Step>
  auto with_retries(Step step);
  Reply evaluate(const RecipeScript& script, Keys keys, Args args, std::string_view deadline,
                 std::string_view timeout);

  StoreOrClient target_;
  // Null on a Client.
  std::unique_ptr<Transport> pooled_;
  std::string id_;
  std::uint64_t counter_ = 0;
  RealDeadline deadline_;
  bool has_run_script_ = false;
  bool has_lost_reply_ = false;
  std::chrono::steady_clock::time_point sent_at_;
};

// Bounds a link's calls in real time, for a scope.
class ScopedDeadline {
 public:
  ScopedDeadline(Link& link, RealDeadline deadline) : link_(link) { link_.set_deadline(deadline); }
  ScopedDeadline(const ScopedDeadline&) = delete;
  ScopedDeadline& operator=(const ScopedDeadline&) = delete;
  ~ScopedDeadline() { link_.set_deadline(std::nullopt); }

 private:
  Link& link_;
};

}  // namespace inlay::detail
