#pragma once

#include <set>
#include <string_view>

#include "server/core/engine.hpp"
#include "server/core/key_map.hpp"

namespace inlay::detail {

// Who watches which key. A change sets `watch_broken` in each watcher. Used under the command lock.
class Watches {
 public:
  explicit Watches(Engine& engine) : engine_(engine) {}

  void watch(Session& session, std::string_view key);
  void forget(Session& session) noexcept;
  // Whether nothing that it watches has changed or expired.
  bool holds(Session& session);

  void key_changed(DbIndex db, std::string_view key) {
    if (!watchers_.empty()) break_watches(db, key);
  }
  // Before `db` is emptied, or takes the contents of `successor`.
  void database_replaced(DbIndex db, const Database* successor);

  std::size_t key_count() const { return watchers_.size(); }

 private:
  [[gnu::noinline]] void break_watches(DbIndex db, std::string_view key);

  Engine& engine_;
  KeyMap<std::set<Session*>> watchers_;
};

}  // namespace inlay::detail
