#pragma once

#include <string>
#include <vector>

#include "server/core/engine.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {

// A copy of a server's keys and function libraries, kept outside its heap so that it does not count
// towards `maxmemory`.
class Checkpoint {
 public:
  Checkpoint(Engine& engine, Scripting& scripting);

  // WATCH, tracking, waiters and the AOF learn of it; subscribers to key events do not.
  void restore(Engine& engine, Scripting& scripting) const;

 private:
  struct Key {
    DbIndex db;
    std::string name;
    std::string payload;
    Deadline deadline;
  };

  std::vector<Key> keys_;
  std::vector<std::string> libraries_;
  Clock clock_;
};

// Drops every key and function library, in the AOF too.
void erase_all_data(Engine& engine, Scripting& scripting);

}  // namespace inlay::detail
