// A host with Lua 5.4, whose functions have the same names as those of the library's Lua 5.1.

#include <inlay/server.hpp>
#include <iostream>
#include <lua5.4/lua.hpp>
#include <string>

int main() {
  // It raises and catches an error too, and 5.4 alone tells integers from floats.
  const char* script = "return _VERSION .. ' ' .. 4 / 2 .. ' ' .. tostring(pcall(error, 'x'))";
  const inlay::Server server;
  lua_State* own = luaL_newstate();
  luaL_openlibs(own);
  luaL_dostring(own, script);
  const std::string theirs = server.connect().call("EVAL", script, 0).string();
  const std::string ours = lua_tostring(own, -1);
  lua_close(own);

  std::cout << ours << '\n' << theirs << '\n';
  return ours == "Lua 5.4 2.0 false" && theirs == "Lua 5.1 2 false" ? 0 : 1;
}
