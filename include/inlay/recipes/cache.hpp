#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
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
 public:
  Cache(const StoreOrClient& target, std::string_view name, const CacheOptions& options = {});
  ~Cache();

  // The entry; on a miss, what `load` returns. One caller at a time loads a key, and the others
  // wait for its value. A value is not stored if a write came while it was being loaded. If the
  // server is full or down, this still gives what `load` returns.
  std::string get(std::string_view key, const std::function<std::string()>& load);

  // Calls `update` to change the source, deletes the entry, and schedules a second delete. If the
  // server is out of reach at the start, this throws before `update` is called.
  void write(std::string_view key, const std::function<void()>& update);

  // Carries out the deletes that are due, waiting up to `timeout` for one, and counts them. `get`
  // and `write` do that too, so this is needed only to keep the work off them.
  std::size_t sweep(std::chrono::milliseconds timeout = {});

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay
