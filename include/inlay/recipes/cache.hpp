#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

struct CacheOptions {
  // How long an entry is kept.
  std::chrono::milliseconds ttl = std::chrono::minutes(5);
  // After this long, a load or an update of the source is taken to have died.
  std::chrono::milliseconds source_timeout = std::chrono::seconds(10);
  // Make it longer than the lag of any replica of the source that loaders read.
  std::chrono::milliseconds second_delete_delay = std::chrono::seconds(1);
  bool delete_before_write = false;
};

// A cache in front of some source of truth (cache-aside). What `load` and `update` throw is passed
// on.
class INLAY_API Cache {
  struct State;
  struct Unfinished;

 public:
  // A key's entry, or else the right to load it. If it is destroyed without a value, the next
  // caller gets that right. Used by one thread at a time.
  class INLAY_API Lookup {
   public:
    Lookup(Lookup&& other) noexcept;
    Lookup& operator=(Lookup&& other) noexcept;
    ~Lookup();

    // None if this caller is to load it.
    const std::optional<std::string>& value() const { return value_; }
    // Stores what was loaded, as `get` would.
    void finish(std::string value);

   private:
    friend Cache;
    Lookup();

    std::optional<std::string> value_;
    std::unique_ptr<Unfinished> load_;
  };

  // A change of the source that is under way. Used by one thread at a time.
  class INLAY_API Write {
   public:
    Write(Write&& other) noexcept;
    Write& operator=(Write&& other) noexcept;
    // Does what `finish` does, unless that has been called, but reports no failure.
    ~Write();

    // Deletes the entry, and schedules the second delete.
    void finish();

   private:
    friend Cache;
    Write();

    std::unique_ptr<Unfinished> write_;
  };

  Cache(const StoreOrClient& target, std::string_view name, const CacheOptions& options = {});
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  // The entry; on a miss, what `load` returns. One caller at a time loads a key, and the others
  // wait for its value. A value is not stored if a write came while it was being loaded. If the
  // server is full or down, this still gives what `load` returns.
  std::string get(std::string_view key, const std::function<std::string()>& load,
                  const std::stop_token& stop = {});
  // The first half of `get`.
  Pending<Lookup> lookup_async(std::string_view key);

  // Calls `update` to change the source, deletes the entry, and schedules a second delete. If the
  // server is out of reach at the start, this throws before `update` is called.
  void write(std::string_view key, const std::function<void()>& update);
  // The first half of `write`.
  Write begin_write(std::string_view key);

  // Carries out the deletes that are due, waiting up to `timeout` for one, and counts them. `get`
  // and `write` do that too, so this is needed only to keep the work off them.
  std::size_t sweep(std::chrono::milliseconds timeout = {}, const std::stop_token& stop = {}) {
    return sweep_async(timeout).get(stop);
  }
  Pending<std::size_t> sweep_async(std::chrono::milliseconds timeout);

 private:
  std::shared_ptr<State> state_;
};

}  // namespace inlay
