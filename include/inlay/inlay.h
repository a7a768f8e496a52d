/* The C API, for any language that can call C: link inlay::c, or load libinlay-c.so.0.
 *
 * Stores, servers, clients and recipes are objects, each known by a handle. A request to an object
 * is a list of strings: a method's name, then its arguments. docs/c-api.md lists the methods.
 *
 * Any thread may use any handle. One that is freed, made up or of the wrong kind gives
 * INLAY_ERROR_USAGE. A function that can fail returns NULL or zero and, if `error` is not NULL,
 * says why there. An error that the server answers a command with is not a failure: it is a reply
 * of type INLAY_REPLY_ERROR. */

#ifndef INLAY_INLAY_H
#define INLAY_INLAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Below 2^53, so a double holds it. Zero is the library itself, whose methods make objects. */
typedef uint64_t inlay_handle;

typedef struct inlay_server inlay_server;
typedef struct inlay_client inlay_client;
typedef struct inlay_reply inlay_reply;

/* The handle of an inlay_server* or an inlay_client*. */
#define INLAY_HANDLE(pointer) ((inlay_handle)(uintptr_t)(pointer))

typedef enum inlay_error_code {
  INLAY_ERROR_NONE = 0,       /* What a zeroed inlay_error holds. No failure gives it. */
  INLAY_ERROR_START = 1,      /* A bad directive, a taken port, or files that cannot be loaded. */
  INLAY_ERROR_CONNECTION = 2, /* The connection is closed, or the server has stopped. */
  INLAY_ERROR_USAGE = 3,      /* A bad handle, method or argument, or a null pointer. */
  INLAY_ERROR_SYSTEM = 4,     /* Memory or another resource ran out. */
  INLAY_ERROR_SAVE = 5,       /* The server has stopped, but could not save its data. */
  INLAY_ERROR_OUTCOME_UNKNOWN = 6, /* A command was sent, and may or may not have run. */
  INLAY_ERROR_CANCELLED = 7,       /* A wait was cancelled, and has taken nothing. */
  INLAY_ERROR_LOGIN_REFUSED = 8,   /* The server refused the user, password or database. */
  INLAY_ERROR_LEASE_LOST = 9,      /* A holder locked again after its lease had run out. */
  INLAY_ERROR_FAILED = 10 /* The server refused a recipe's step, or a backup or restore failed. */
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

/* As "major.minor.patch". */
const char* inlay_version(void);

/* ---- Objects ---- */

/* Opens "memory:", "file:<folder>" or a server's URL, and gives a store. `options` is NULL, or
 * names and values in turn, ended by NULL. */
inlay_handle inlay_open(const char* url, const char* const* options, inlay_error* error);

/* Runs a request of `count` strings, and waits for its value. `lengths` holds each string's size in
 * bytes; if it is NULL, each ends at its zero byte. `token` is zero, or a token whose `cancel`
 * method ends the wait. */
inlay_reply* inlay_invoke(inlay_handle object, size_t count, const char* const* args,
                          const size_t* lengths, inlay_handle token, inlay_error* error);

/* Frees any handle; zero and stale ones are ignored. A request that is under way keeps its object
 * until it ends, and a recipe or client keeps its store open. */
void inlay_free(inlay_handle object);

/* ---- Requests as bytes, for language bindings ---- */

/* What an inlay_result's `code` can be, besides an inlay_error_code. */
enum {
  INLAY_RESULT_PENDING = 100,  /* Still waiting. `tag` is the handle of the pending request. */
  INLAY_RESULT_LOG = 101,      /* `data` is a line of the log, and `level` is its level. */
  INLAY_RESULT_LOCK_LOST = 102 /* A lock's lease is lost. */
};

typedef struct inlay_result {
  int32_t code;  /* Zero: `data` is one value in RESP3. An inlay_error_code: `data` is its text. */
  int32_t level; /* 0 debug, 1 verbose, 2 notice, 3 warning. */
  uint64_t tag;  /* The caller's number, from inlay_submit or the `tag` option. */
  size_t size;
  const char* data; /* A zero byte follows it. */
} inlay_result;

/* Runs a request on the calling thread. `request` is one RESP array of bulk strings. The result is
 * never NULL. If the request still waits after `patience_ms` of real time, the result is
 * INLAY_RESULT_PENDING; go on with that handle's `wait` or `cancel`. Negative means no limit. */
inlay_result* inlay_request(inlay_handle object, const char* request, size_t size,
                            inlay_handle token, int64_t patience_ms);
/* Frees what inlay_request or inlay_next returned. NULL is ignored. */
void inlay_result_free(inlay_result* result);
/* The value of a result whose code is zero, for inlay_reply_type and its kin. */
inlay_reply* inlay_result_reply(const inlay_result* result, inlay_error* error);

/* ---- Queues: waiting without a thread, and the log ---- */

/* `result` is valid during the call only. */
typedef void (*inlay_callback)(void* context, const inlay_result* result);

/* Makes a queue, which gathers the results of inlay_submit, log lines and lost locks. With a NULL
 * `callback`, fetch them with inlay_next. Otherwise it is called for one at a time, on a thread of
 * the library's, with no lock of the server held, and never after inlay_free has returned. */
inlay_handle inlay_queue(inlay_callback callback, void* context, inlay_error* error);
/* Starts a request and returns 1 at once. The queue's one thread starts its requests in order, and
 * those that wait do not hold it. Exactly one result with this `tag` comes to the queue, unless the
 * queue is freed first, which cancels its requests. */
int inlay_submit(inlay_handle queue, inlay_handle object, const char* request, size_t size,
                 inlay_handle token, uint64_t tag, inlay_error* error);
/* The queue's oldest result. NULL if none comes within `timeout_ms` of real time; zero only looks,
 * and negative means no limit. A bad or freed queue gives a result with INLAY_ERROR_USAGE. */
inlay_result* inlay_next(inlay_handle queue, int64_t timeout_ms);
/* A descriptor that can be read while inlay_next has a result; -1 on failure. Watch it, but do not
 * read or close it. */
int inlay_descriptor(inlay_handle queue, inlay_error* error);

/* ---- A server and its clients, in short ---- */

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

/* Runs a command, given as for inlay_invoke, and waits for its reply. An unknown outcome is
 * reported as INLAY_ERROR_CONNECTION. */
inlay_reply* inlay_call(inlay_client* client, size_t count, const char* const* words,
                        const size_t* lengths, inlay_error* error);

/* ---- Replies ---- */

/* Frees a reply that was returned, with its strings and elements. */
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
