/* A C program with Lua 5.4 and two copies of Inlay: one in a plugin, and the C library. */

#include <inlay/inlay.h>
#include <lua5.4/lauxlib.h>
#include <string.h>

int plugin_runs_scripts(void);

int main(void) {
  lua_State* own = luaL_newstate();
  inlay_server* server = inlay_start(NULL, NULL);
  inlay_client* client = inlay_connect(server, NULL);
  const char* words[] = {"EVAL", "return _VERSION", "0"};
  inlay_reply* reply = inlay_call(client, 3, words, NULL, NULL);

  const int all_work = reply != NULL && strcmp(inlay_reply_string(reply, NULL), "Lua 5.1") == 0 &&
                       plugin_runs_scripts() && lua_version(own) == 504;
  inlay_reply_free(reply);
  inlay_disconnect(client);
  inlay_stop(server);
  lua_close(own);
  return !all_work;
}
