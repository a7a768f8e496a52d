/* cc main.c $(pkg-config --cflags --libs inlay-c) */

#include <inlay/inlay.h>
#include <stdio.h>

int main(void) {
  inlay_error error;
  inlay_server* server = inlay_start("maxmemory 64mb", &error);
  inlay_client* client = server ? inlay_connect(server, &error) : NULL;

  const char* words[] = {"ECHO", "hello, world"};
  inlay_reply* reply = client ? inlay_call(client, 2, words, NULL, &error) : NULL;
  const int failed = reply == NULL;
  puts(failed ? error.message : inlay_reply_string(reply, NULL));

  inlay_reply_free(reply);
  inlay_disconnect(client);
  inlay_stop(server);
  return failed;
}
