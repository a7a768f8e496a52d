#include "bindings/c/library.hpp"

#include <limits>
#include <vector>

#include "bindings/c/client_object.hpp"
#include "bindings/c/pipe_object.hpp"
#include "bindings/c/queue.hpp"
#include "bindings/c/recipes.hpp"
#include "client/remote/session_tracker.hpp"
#include "inlay/testing.hpp"

namespace inlay::c {
namespace {

class TokenObject final : public Object {
 public:
  std::optional<Outcome> invoke(const Request& request) override {
    if (!request.is("cancel")) return std::nullopt;
    source.request_stop();
    return ok_value();
  }

  std::stop_source source;
};

class StoreObject final : public Object {
 public:
  explicit StoreObject(const Store& opened) : store(opened) {}

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("call", 1, Request::kAny)) {
      const Args command = request.from(0);
      if (detail::may_block(command)) return later(store.call_async(command), reply_value);
      return reply_value(store.call(command));
    }
    if (request.is("pipeline", 0, Request::kAny)) {
      return replies_value(store.pipeline(read_pipeline(request)));
    }
    if (request.is("connect")) return new_object<ClientObject>(store.connect());
    if (request.is("url")) return string_value(store.url());
    if (request.is("backup")) return string_value(store.backup());
    if (request.is("restore", 1)) {
      store.restore(std::string(request.text(0)));
    } else if (request.is("close")) {
      store.close();
    } else {
      return make_recipe(store, request);
    }
    return ok_value();
  }

  Store store;
};

ConnectOptions read_timeouts(OptionList& given) {
  ConnectOptions options;
  given.read("connect_timeout", options.connect_timeout);
  given.read("call_timeout", options.call_timeout);
  given.read("lazy", options.lazy);
  return options;
}

Value open_store(std::string_view url, OptionList given) {
  OpenOptions options{.log = Queue::read_log(given), .timeouts = read_timeouts(given)};
  given.read("directive", options.directives);
  std::optional<std::int64_t> port;
  given.read("port", port);
  given.finish();
  if (port && (*port < 0 || *port > std::numeric_limits<std::uint16_t>::max())) {
    throw UsageError("port must be from 0 to 65535");
  }
  if (port) options.port = static_cast<std::uint16_t>(*port);
  return new_object<StoreObject>(open(url, std::move(options)));
}

Value start_server(OptionList given) {
  Options options{.log = Queue::read_log(given)};
  given.read("directive", options.directives);
  given.finish();
  return new_object<ServerObject>(std::move(options));
}

Value connect_client(std::string_view url, OptionList given) {
  const ConnectOptions options = read_timeouts(given);
  given.finish();
  return new_object<ClientObject>(Client::connect(url, options));
}

Value redlock_on_stores(const Request& request) {
  const std::size_t count = request.count(1);
  if (count > request.size() - 2) throw UsageError("'redlock' has fewer stores than its count");
  std::vector<Store> stores;
  stores.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto handle = static_cast<inlay_handle>(request.integer(2 + i));
    stores.push_back(object_of<StoreObject>(handle, "a store")->store);
  }
  return make_redlock(stores, request.text(0), OptionList(request.from(2 + count)));
}

class Library final : public Object {
 public:
  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("token")) return new_object<TokenObject>();
    if (request.is("open", 1, Request::kAny)) {
      return open_store(request.text(0), OptionList(request.from(1)));
    }
    if (request.is("start", 0, Request::kAny)) return start_server(OptionList(request.from(0)));
    if (request.is("connect", 1, Request::kAny)) {
      return connect_client(request.text(0), OptionList(request.from(1)));
    }
    if (request.is("redlock", 2, Request::kAny)) return redlock_on_stores(request);
    return std::nullopt;
  }
};

DataFate to_data_fate(std::string_view text) {
  if (text != "kept" && text != "lost") throw UsageError("the data must be 'kept' or 'lost'");
  return text == "kept" ? DataFate::kept : DataFate::lost;
}

}  // namespace

std::shared_ptr<Object> target_of(inlay_handle handle) {
  return handle == 0 ? std::make_shared<Library>() : object_of<Object>(handle, "the handle");
}

std::stop_token token_of(inlay_handle handle) {
  if (handle == 0) return {};
  return object_of<TokenObject>(handle, "the token")->source.get_token();
}

std::optional<Outcome> ServerObject::invoke(const Request& request) {
  if (request.is("connect")) {
    return new_object<ClientObject>(server.connect(), ClientObject::Waits::any_command);
  }
  if (request.is("pipe")) return new_object<PipeObject>(server);
  if (request.is("port")) return integer_value(server.port());
  if (request.is("url")) return string_value(server.url());
  if (request.is("close")) {
    server.close();
  } else if (request.is("begin_outage")) {
    TestControls(server).begin_outage();
  } else if (request.is("end_outage", 0, 1)) {
    TestControls(server).end_outage(to_data_fate(request.size() > 0 ? request.text(0) : "kept"));
  } else {
    return std::nullopt;
  }
  return ok_value();
}

}  // namespace inlay::c
