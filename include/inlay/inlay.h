/* The C API, for any language that can call C: link inlay::c, or load libinlay-c.so.0.
 *
 * A function that can fail returns NULL or zero and, if `error` is not NULL, says why there. An
 * error that the server answers with is not a failure: it is a reply of type INLAY_REPLY_ERROR. Any
 * thread may use a server; one thread at a time may use a client. */

#ifndef INLAY_INLAY_H
#define INLAY_INLAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct inlay_server inlay_server;
typedef struct inlay_client inlay_client;
typedef struct inlay_reply inlay_reply;

typedef enum inlay_error_code {
  INLAY_ERROR_NONE = 0,       /* What a zeroed inlay_error holds. No failure gives it. */
  INLAY_ERROR_START = 1,      /* A bad directive, a taken port, or files that cannot be loaded. */
  INLAY_ERROR_CONNECTION = 2, /* The connection is closed, or the server has stopped. */
  INLAY_ERROR_USAGE = 3,      /* A null pointer, or a command with no words. */
  INLAY_ERROR_SYSTEM = 4,     /* Memory or another resource ran out. */
  INLAY_ERROR_SAVE = 5        /* The server has stopped, but could not save its data. */
} inlay_error_code;

typedef struct inlay_error {
  inlay_error_code code;
  char message[508]; /* Always ends in a zero byte. */
} inlay_error;

/* The types from INLAY_REPLY_REAL on appear only after `HELLO 3`. */
typedef enum inlay_type {
  INLAY_REPLY_NIL = 0,
  INLAY_REPLY_STATUS = 1,
  INLAY_REPLY_ERROR = 2,
  INLAY_REPLY_INTEGER = 3,
  INLAY_REPLY_STRING = 4,
  INLAY_REPLY_ARRAY = 5,
  INLAY_REPLY_REAL = 6,
  INLAY_REPLY_BOOLEAN = 7,
  INLAY_REPLY_BIG_NUMBER = 8,
  INLAY_REPLY_MAP = 9,
  INLAY_REPLY_SET = 10,
  INLAY_REPLY_PUSH = 11
} inlay_type;

/* Starts a server from lines of redis.conf. With none, or NULL, it listens on a free port of
 * 127.0.0.1 and uses no files. With `dir`, it keeps its data there and logs every write. */
inlay_server* inlay_start(const char* directives, inlay_error* error);
/* Zero if it does not listen on TCP. */
uint16_t inlay_port(const inlay_server* server);
/* Stops the server, and returns 1 if its data was saved or it keeps none. Its clients' calls fail
 * from then on, blocked ones too. It must still be freed with inlay_stop. */
int inlay_close(inlay_server* server, inlay_error* error);
/* Stops the server, unless inlay_close has, and frees it. */
void inlay_stop(inlay_server* server);

/* A connection with no socket: its commands run on the calling thread. */
inlay_client* inlay_connect(const inlay_server* server, inlay_error* error);
/* Closes and frees the client, before or after its server has stopped. */
void inlay_disconnect(inlay_client* client);

/* Runs a command of `count` words, and waits for its reply. `lengths` holds each word's size in
 * bytes; if it is NULL, each word ends at its zero byte. */
inlay_reply* inlay_call(inlay_client* client, size_t count, const char* const* words,
                        const size_t* lengths, inlay_error* error);
/* Frees what inlay_call returned, with its strings and elements. */
void inlay_reply_free(inlay_reply* reply);

/* These take NULL as a nil reply, and give zero or NULL for a reply of another type. */

inlay_type inlay_reply_type(const inlay_reply* reply);
/* Of an integer or a boolean. */
int64_t inlay_reply_integer(const inlay_reply* reply);
/* Of a real, an integer, or a string that holds a number. */
double inlay_reply_real(const inlay_reply* reply);
/* Of a string, a status, an error or a big number. A zero byte follows it. `length` may be NULL. */
const char* inlay_reply_string(const inlay_reply* reply, size_t* length);
/* Of an array, a set or a push; or of a map, whose keys and values alternate. */
size_t inlay_reply_count(const inlay_reply* reply);
/* NULL past the end. */
const inlay_reply* inlay_reply_element(const inlay_reply* reply, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
