// A host that is itself a shared library.

#include <inlay/server.hpp>

extern "C" int plugin_runs_scripts() {
  const inlay::Server server;
  return server.connect().call("EVAL", "return _VERSION", 0).string() == "Lua 5.1" ? 1 : 0;
}
