// inlay::open, and the backends of `memory:` and `file:`.

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <utility>

#include "client/store/backend.hpp"
#include "inlay/store.hpp"
#include "platform/home_process.hpp"
#include "protocol/number.hpp"
#include "server/api/assembly.hpp"
#include "server/api/embedded_engine.hpp"
#include "server/api/local_client.hpp"
#include "server/api/store/backup.hpp"
#include "server/api/store/folder_transport.hpp"
#include "server/api/store/shared_folder.hpp"
#include "server/api/store/store_url.hpp"
#include "server/config/config_loader.hpp"
#include "server/core/engine.hpp"

namespace inlay {
namespace detail {
namespace {

// The values of each line that gives the directive.
std::vector<std::string> values_of(const OpenOptions& options, std::string_view name) {
  std::vector<std::string> values;
  for (const std::string& text : options.directives) {
    for (const std::string_view line : config_lines(text)) {
      const std::vector<std::string> args = config_args(line);
      if (!args.empty() && is_keyword(args[0], name)) values.push_back(args.back());
    }
  }
  return values;
}

void refuse(const OpenOptions& options, std::initializer_list<std::string_view> names,
            std::string_view reason) {
  for (const std::string_view name : names) {
    if (values_of(options, name).empty()) continue;
    throw StartError("the directive '" + std::string(name) + "' " + std::string(reason));
  }
}

Options server_options(const OpenOptions& options) {
  return {.port = options.port.value_or(0),
          .listen = options.port || !values_of(options, "port").empty(),
          .directives = options.directives,
          .log = options.log};
}

class MemoryBackend final : public StoreBackend {
 public:
  explicit MemoryBackend(const OpenOptions& options) {
    refuse(options, {"dir"}, "is not for memory:; open file:<folder> to keep the data");
    engine_ = start_engine(standard_registry(), server_options(options));
  }
  MemoryBackend(const MemoryBackend&) = delete;
  MemoryBackend& operator=(const MemoryBackend&) = delete;
  ~MemoryBackend() override { engine_->close(); }

  std::unique_ptr<Transport> connect() override { return make_local_transport(engine_); }

  // Asking for an address is asking for a port.
  std::string url() override {
    if (std::string address = url_of(*engine_); !address.empty()) return address;
    try {
      const CommandScope scope(*engine_);
      if (engine_->is_stopped()) throw ConnectionError("the server has stopped");
      Config config = engine_->config();
      config.listen = true;
      engine_->reconfigure(std::move(config));
    } catch (const std::runtime_error& error) {
      throw ConnectionError(error.what());
    }
    return url_of(*engine_);
  }

  std::string backup() override {
    throw UsageError("memory: has no folder to put a backup in; open file:<folder>");
  }
  void restore(const std::string& path) override {
    Client client(connect());
    restore_live(client, path);
  }
  void close() override { close_engine(*engine_); }

 private:
  std::shared_ptr<Engine> engine_;
};

Options owner_options(const std::string& folder, const OpenOptions& given) {
  refuse(given, {"dir", "unixsocket", "unixsocketperm"}, "is not for file:, which sets it itself");
  if (std::ranges::any_of(values_of(given, "appendonly"),
                          [](const std::string& value) { return is_keyword(value, "no"); })) {
    throw StartError("a shared folder needs 'appendonly yes', or a hand-over would lose writes");
  }
  Options options = server_options(given);
  options.dir = folder;
  options.appendonly = true;
  // A hand-over saves nothing and replays the AOF, which is therefore kept short.
  options.directives.insert(options.directives.begin(),
                            {"save \"\"", "auto-aof-rewrite-min-size 4mb"});
  if (!options.listen) {
    // A joined process may send as large a transaction as the owner may.
    options.directives.insert(options.directives.begin(), "client-query-buffer-limit 1024gb");
  }
  // A process that only joins would otherwise find its mistake when it has to take over.
  check_options(options);
  return options;
}

class FolderBackend final : public StoreBackend {
 public:
  FolderBackend(const std::string& path, const OpenOptions& options)
      : folder_(
            std::make_shared<SharedFolder>(path, owner_options(path, options), options.timeouts)),
        wants_tcp_(server_options(options).listen) {
    folder_->find_owner([] { return false; });
  }

  std::unique_ptr<Transport> connect() override { return make_folder_transport(folder_); }

  std::string url() override {
    if (wants_tcp_) {
      // The owner may have been opened with other options.
      const std::vector<Reply> replies =
          Client(connect()).pipeline({{"CONFIG", "GET", "bind"}, {"CONFIG", "GET", "port"}});
      const std::string& bind = replies[0].array().at(1).string();
      if (const std::int64_t port = parse_integer(replies[1].array().at(1).string()).value_or(0)) {
        return tcp_url(bind.substr(0, bind.find(' ')), static_cast<std::uint16_t>(port));
      }
    }
    return unix_url(folder_->folder().public_socket_path());
  }

  std::string backup() override {
    Client client(connect());
    return back_up(client, folder_->folder().path());
  }
  void restore(const std::string& path) override {
    Client client(connect());
    restore_live(client, path);
  }
  void close() override { folder_->close(); }

 private:
  std::shared_ptr<SharedFolder> folder_;
  bool wants_tcp_;
};

std::shared_ptr<StoreBackend> open_backend(const StoreUrl& url, const OpenOptions& options) try {
  if (url.kind == StoreUrl::Kind::memory) return std::make_shared<MemoryBackend>(options);
  return std::make_shared<FolderBackend>(url.folder, options);
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw StartError(error.what());
}

}  // namespace
}  // namespace detail

Store open(std::string_view url, OpenOptions options) {
  using Kind = detail::StoreUrl::Kind;
  detail::StoreUrl parsed = detail::StoreUrl::parse(url);
  if (parsed.kind == Kind::remote) {
    return detail::make_store([address = std::string(url), timeouts = options.timeouts] {
      return detail::make_remote_backend(address, timeouts);
    });
  }
  if (std::min(options.timeouts.connect_timeout, options.timeouts.call_timeout).count() <= 0) {
    throw UsageError("connect_timeout and call_timeout must be positive");
  }
  return detail::make_store(
      [place = std::move(parsed), given = std::move(options), home = detail::HomeProcess()] {
        // With data of its own, a child's locks would silently exclude nobody.
        if (place.kind == Kind::memory && home.is_forked()) {
          throw UsageError("a forked child cannot share memory:; open file:<folder> for that");
        }
        return detail::open_backend(place, given);
      });
}

}  // namespace inlay
