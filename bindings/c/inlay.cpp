// The functions that make requests. Those that read replies are in result.cpp.

#include "inlay/inlay.h"

#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/c/client_object.hpp"
#include "bindings/c/library.hpp"
#include "bindings/c/queue.hpp"
#include "bindings/c/result.hpp"
#include "protocol/request_parser.hpp"

namespace inlay::c {
namespace {

using std::chrono::milliseconds;

std::vector<std::string_view> to_args(size_t count, const char* const* strings,
                                      const size_t* lengths) {
  std::vector<std::string_view> args;
  args.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const char* arg = required(strings, "the list of words")[i];
    if (lengths == nullptr) {
      args.emplace_back(required(arg, "a word"));
    } else {
      // Many languages have only a null pointer for an empty buffer.
      args.emplace_back(lengths[i] == 0 ? "" : required(arg, "a word"), lengths[i]);
    }
  }
  return args;
}

// One request, which points into `bytes`.
detail::RequestBatch parse_request(const char* bytes, size_t size) {
  const std::string_view input(required(bytes, "the request"), size);
  detail::RequestBatch batch;
  try {
    if (input.starts_with('*')) {
      detail::RequestParser().parse(input, {.max_bulk_length = size}, batch, 1);
    }
  } catch (const detail::ProtocolError& error) {
    throw UsageError(std::string("the request is malformed: ") + error.what());
  }
  if (batch.empty() || batch.bytes_of_first(1) != size) {
    throw UsageError("a request must be one whole RESP array of bulk strings");
  }
  return batch;
}

// A request that has outlasted its caller's patience.
class PendingRequest final : public Object {
 public:
  PendingRequest(Pending<Value> request, const std::stop_token& stop)
      : request_(std::move(request)), on_stop_(stop, Stop{source_}) {}

  std::optional<Outcome> invoke(const Request& /*request*/) override {
    throw UsageError("a pending request cannot go to a queue");
  }

  // None if it is still waiting. Otherwise it frees `handle`, its own.
  std::optional<Value> resume(inlay_handle handle, const Request& request,
                              const std::stop_token& stop, milliseconds patience) {
    if (home_.is_forked())
      throw UsageError("a forked child cannot go on with its parent's request");
    if (request.is("cancel")) {
      source_.request_stop();
    } else if (!request.is("wait")) {
      throw UsageError("a pending request takes only 'wait' and 'cancel'");
    }
    const std::stop_callback on_stop(stop, Stop{source_});
    const std::lock_guard lock(mutex_);
    if (!request_.wait_for(patience, source_.get_token())) return std::nullopt;
    free_handle(handle);
    return request_.get();
  }

 private:
  struct Stop {
    void operator()() { source.request_stop(); }
    std::stop_source source;
  };

  detail::HomeProcess home_;
  std::mutex mutex_;
  Pending<Value> request_;
  std::stop_source source_;
  std::stop_callback<Stop> on_stop_;
};

// The value, or the handle of the request if it is still waiting after `patience`.
std::variant<Value, inlay_handle> run(inlay_handle handle, Args args, inlay_handle token,
                                      milliseconds patience) {
  const Request request(args);
  const std::shared_ptr<Object> object = target_of(handle);
  const std::stop_token stop = token_of(token);
  if (auto* const pending = dynamic_cast<PendingRequest*>(object.get())) {
    std::optional<Value> value = pending->resume(handle, request, stop, patience);
    if (!value) return handle;
    return std::move(*value);
  }
  if (stop.stop_requested()) throw Cancelled();
  Outcome outcome = invoke(*object, request);
  if (auto* const value = std::get_if<Value>(&outcome)) return std::move(*value);
  auto& waiting = std::get<Pending<Value>>(outcome);
  if (waiting.wait_for(patience, stop)) return waiting.get();
  return add_handle(std::make_shared<PendingRequest>(std::move(waiting), stop));
}

// The whole of a request as a wait, so that even its start is left to a queue's thread.
Pending<Value> deferred(std::shared_ptr<Object> object, Args args) {
  return detail::make_pending<Value>(
      [target = std::move(object), owned = std::vector<std::string>(args.begin(), args.end()),
       started = std::optional<Pending<Value>>()](
          detail::Waiting waiting, const detail::Wake& wake) mutable -> detail::Progress<Value> {
        if (!started) {
          const std::vector<std::string_view> views(owned.begin(), owned.end());
          Outcome outcome = invoke(*target, Request(views, true));
          if (auto* const value = std::get_if<Value>(&outcome)) return std::move(*value);
          started = std::get<Pending<Value>>(std::move(outcome));
        }
        return detail::step_pending(*started, waiting, wake);
      });
}

milliseconds limit_of(std::int64_t span) { return span < 0 ? kForever : milliseconds(span); }

// These pointers are handles, and are never followed.
template <class T>
T* as_pointer(std::shared_ptr<Object> object) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(add_handle(std::move(object))));
}

std::shared_ptr<ServerObject> server_of(const inlay_server* server) {
  return object_of<ServerObject>(INLAY_HANDLE(server), "the server");
}

}  // namespace
}  // namespace inlay::c

using namespace inlay::c;

// The view is of a whole string literal.
const char* inlay_version(void) { return inlay::version().data(); }

inlay_handle inlay_open(const char* url, const char* const* options, inlay_error* error) {
  return guarded(error, [&] {
    std::vector<std::string_view> args = {"open", required(url, "the URL")};
    for (; options != nullptr && *options != nullptr; ++options) args.emplace_back(*options);
    return add_handle(std::get<Value>(run(0, args, 0, inlay::kForever)).object);
  });
}

inlay_reply* inlay_invoke(inlay_handle object, size_t count, const char* const* args,
                          const size_t* lengths, inlay_handle token, inlay_error* error) {
  return guarded(error, [&] {
    return to_c(delivered(
        std::get<Value>(run(object, to_args(count, args, lengths), token, inlay::kForever))));
  });
}

void inlay_free(inlay_handle object) {
  guarded(nullptr, [&] {
    free_handle(object);
    return 1;
  });
}

inlay_result* inlay_request(inlay_handle object, const char* request, size_t size,
                            inlay_handle token, int64_t patience_ms) try {
  auto outcome = run(object, parse_request(request, size)[0], token, limit_of(patience_ms));
  if (auto* const value = std::get_if<Value>(&outcome)) return value_result(std::move(*value));
  return text_result(INLAY_RESULT_PENDING, "", std::get<inlay_handle>(outcome));
} catch (...) {
  return failure_result();
}

inlay_handle inlay_queue(inlay_callback callback, void* context, inlay_error* error) {
  return guarded(error, [&] { return add_handle(std::make_shared<Queue>(callback, context)); });
}

int inlay_submit(inlay_handle queue, inlay_handle object, const char* request, size_t size,
                 inlay_handle token, uint64_t tag, inlay_error* error) {
  return guarded(error, [&] {
    object_of<Queue>(queue, "the queue")
        ->submit(deferred(target_of(object), parse_request(request, size)[0]), token_of(token),
                 tag);
    return 1;
  });
}

inlay_result* inlay_next(inlay_handle queue, int64_t timeout_ms) try {
  inlay::detail::RealDeadline deadline;
  if (timeout_ms >= 0) deadline = inlay::detail::real_time_in(milliseconds(timeout_ms));
  return object_of<Queue>(queue, "the queue")->next(deadline);
} catch (...) {
  return failure_result();
}

int inlay_descriptor(inlay_handle queue, inlay_error* error) try {
  return object_of<Queue>(queue, "the queue")->descriptor();
} catch (...) {
  report_failure(error);
  return -1;
}

inlay_server* inlay_start(const char* directives, inlay_error* error) {
  return guarded(error, [&] {
    inlay::Options options;
    if (directives != nullptr) options.directives = {directives};
    return as_pointer<inlay_server>(std::make_shared<ServerObject>(std::move(options)));
  });
}

uint16_t inlay_port(const inlay_server* server) {
  return guarded(nullptr, [&] { return server_of(server)->server.port(); });
}

int inlay_close(inlay_server* server, inlay_error* error) {
  return guarded(error, [&] {
    server_of(server)->server.close();
    return 1;
  });
}

void inlay_stop(inlay_server* server) { inlay_free(INLAY_HANDLE(server)); }

inlay_client* inlay_connect(const inlay_server* server, inlay_error* error) {
  return guarded(error, [&] {
    return as_pointer<inlay_client>(
        std::make_shared<ClientObject>(server_of(server)->server.connect()));
  });
}

void inlay_disconnect(inlay_client* client) { inlay_free(INLAY_HANDLE(client)); }

inlay_reply* inlay_call(inlay_client* client, size_t count, const char* const* words,
                        const size_t* lengths, inlay_error* error) {
  return guarded(error, [&] {
    try {
      Outcome outcome = object_of<ClientObject>(INLAY_HANDLE(client), "the client")
                            ->call(to_args(count, words, lengths));
      auto* const waiting = std::get_if<inlay::Pending<Value>>(&outcome);
      return to_c(waiting != nullptr ? waiting->get().reply
                                     : std::get<Value>(std::move(outcome)).reply);
    } catch (const inlay::ConnectionError& failure) {
      throw inlay::ConnectionError(failure.what());
    }
  });
}
