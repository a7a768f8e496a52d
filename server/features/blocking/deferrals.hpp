#pragma once

#include <functional>
#include <list>

#include "server/core/call.hpp"

namespace inlay::detail {

class Blocking;

// Commands that must wait for long work, which is done in slices so that no other client waits for
// it. They run in the order in which they came. Used under the command lock.
class Deferrals {
 public:
  Deferrals(Engine& engine, Blocking& blocking) : engine_(engine), blocking_(blocking) {}

  void add(const Call& call, std::function<bool()> do_slice);
  bool empty() const { return line_.empty(); }
  // Does one slice for the first command, or runs it. Only between commands.
  void advance() noexcept;
  // The same, if this client's command is among them and the server is not busy.
  bool advance_for(const Session& client) noexcept;
  void remove(const Session& client) noexcept;

 private:
  struct Deferral {
    Session* client;
    std::function<bool()> do_slice;
  };

  Engine& engine_;
  Blocking& blocking_;
  std::list<Deferral> line_;
};

}  // namespace inlay::detail
