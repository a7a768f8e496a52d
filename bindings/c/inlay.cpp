#include "inlay/inlay.h"

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "inlay/server.hpp"

using inlay::Reply;

struct inlay_server {
  inlay::Server server;
};

struct inlay_client {
  inlay::Client client;
  std::vector<std::string_view> args;  // Kept for its capacity.
};

namespace {

static_assert(static_cast<int>(Reply::Type::nil) == INLAY_REPLY_NIL &&
              static_cast<int>(Reply::Type::array) == INLAY_REPLY_ARRAY &&
              static_cast<int>(Reply::Type::push) == INLAY_REPLY_PUSH);

void report(inlay_error* error, inlay_error_code code, std::string_view message) noexcept {
  if (error == nullptr) return;
  error->code = code;
  error->message[message.copy(error->message, sizeof error->message - 1)] = '\0';
}

// The border that no exception crosses: a failure gives zero or null.
template <class Action>
std::invoke_result_t<Action> guarded(inlay_error* error, Action action) noexcept {
  try {
    return action();
  } catch (const inlay::StartError& failure) {
    report(error, INLAY_ERROR_START, failure.what());
  } catch (const inlay::SaveError& failure) {
    report(error, INLAY_ERROR_SAVE, failure.what());
  } catch (const inlay::ConnectionError& failure) {
    report(error, INLAY_ERROR_CONNECTION, failure.what());
  } catch (const inlay::UsageError& failure) {
    report(error, INLAY_ERROR_USAGE, failure.what());
  } catch (const std::exception& failure) {
    report(error, INLAY_ERROR_SYSTEM, failure.what());
  } catch (...) {
    report(error, INLAY_ERROR_SYSTEM, "an unknown failure");
  }
  return {};
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw inlay::UsageError(std::string(name) + " is null");
  return pointer;
}

// An inlay_reply is a Reply under another name, so that elements need no wrappers.
const Reply* from_c(const inlay_reply* reply) { return reinterpret_cast<const Reply*>(reply); }

template <class Read>
auto read_reply(const inlay_reply* reply, Read read) noexcept {
  return guarded(nullptr, [&] { return read(*required(from_c(reply), "the reply")); });
}

}  // namespace

inlay_server* inlay_start(const char* directives, inlay_error* error) {
  return guarded(error, [&] {
    inlay::Options options;
    if (directives != nullptr) options.directives = {directives};
    return new inlay_server{inlay::Server(std::move(options))};
  });
}

uint16_t inlay_port(const inlay_server* server) {
  return guarded(nullptr, [&] { return required(server, "the server")->server.port(); });
}

int inlay_close(inlay_server* server, inlay_error* error) {
  return guarded(error, [&] {
    required(server, "the server")->server.close();
    return 1;
  });
}

void inlay_stop(inlay_server* server) { delete server; }

inlay_client* inlay_connect(const inlay_server* server, inlay_error* error) {
  return guarded(error, [&] {
    return new inlay_client{required(server, "the server")->server.connect(), {}};
  });
}

void inlay_disconnect(inlay_client* client) { delete client; }

inlay_reply* inlay_call(inlay_client* client, size_t count, const char* const* args,
                        const size_t* lengths, inlay_error* error) {
  return guarded(error, [&] {
    std::vector<std::string_view>& command = required(client, "the client")->args;
    command.clear();
    for (size_t i = 0; i < count; ++i) {
      const char* arg = required(args, "the list of words")[i];
      if (lengths == nullptr) {
        command.emplace_back(required(arg, "a word"));
      } else {
        // Many languages have only a null pointer for an empty buffer.
        command.emplace_back(lengths[i] == 0 ? "" : required(arg, "a word"), lengths[i]);
      }
    }
    return reinterpret_cast<inlay_reply*>(new Reply(client->client.call(command)));
  });
}

void inlay_reply_free(inlay_reply* reply) { delete from_c(reply); }

inlay_type inlay_reply_type(const inlay_reply* reply) {
  return read_reply(reply,
                    [](const Reply& value) { return static_cast<inlay_type>(value.type()); });
}

int64_t inlay_reply_integer(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.integer(); });
}

double inlay_reply_real(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.real(); });
}

const char* inlay_reply_string(const inlay_reply* reply, size_t* length) {
  const std::string* text = read_reply(reply, [](const Reply& value) { return &value.string(); });
  if (length != nullptr) *length = text != nullptr ? text->size() : 0;
  return text != nullptr ? text->c_str() : nullptr;
}

size_t inlay_reply_count(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.array().size(); });
}

const inlay_reply* inlay_reply_element(const inlay_reply* reply, size_t index) {
  return read_reply(reply, [&](const Reply& value) {
    return reinterpret_cast<const inlay_reply*>(&value.array().at(index));
  });
}
