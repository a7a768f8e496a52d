#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "client/recipes/shared_renewer.hpp"
#include "client/transport.hpp"
#include "inlay/server.hpp"
#include "platform/other_process.hpp"
#include "platform/process_hooks.hpp"
#include "server/api/store/folder.hpp"
#include "server/api/store/folder_server.hpp"
#include "server/api/store/known_scripts.hpp"
#include "server/api/store/owner_socket.hpp"

namespace inlay::detail {

// One process's part in a shared folder. Whoever holds the folder's lock is its owner and serves;
// the others join it. While this process is joined, a standby thread waits for the owner to go, and
// then tries to take over. Any thread may use it.
class SharedFolder {
 public:
  // The server in this process, or else a new connection to the one in another.
  struct Owner {
    std::shared_ptr<FolderServer> server;
    std::unique_ptr<OwnerSocket> socket;
  };

  // `options` are for this process's server, whenever it has one. It neither owns nor joins before
  // the first `find_owner`.
  SharedFolder(std::string path, Options options, const ConnectOptions& timeouts);
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder();

  const Folder& folder() const { return folder_; }
  const ConnectOptions& timeouts() const { return timeouts_; }
  KnownScripts& scripts() { return scripts_; }
  SharedRenewer& renewer() { return renewer_; }

  // Takes the folder over if it has no owner, and waits while it changes hands. Throws
  // ConnectionError once `should_stop` gives true, at `connect_timeout` and after `close`. Any
  // other error names what keeps this process from joining or serving.
  Owner find_owner(const std::function<bool()>& should_stop);
  // For a message: "the owner of /path, process 4242, is stopped", or what else it fails to do.
  std::string describe_silence(std::optional<pid_t> owner) const;

  // `close` interrupts the transports that are listed.
  void add(Transport& transport);
  void remove(Transport& transport) noexcept;

  bool is_closed() const { return is_closed_; }
  // Hands the folder over if this process owns it. Throws SaveError if the data could not be saved.
  void close();

 private:
  std::shared_ptr<FolderServer> own_server();
  bool is_starting() const { return starter_.load() != std::thread::id(); }
  bool take_over();
  bool is_changing_hands(std::optional<pid_t> owner, std::optional<ProcessStatus>& seen) const;
  bool accept_as_joined();
  void stand_by() noexcept;
  void await_end_of(OwnerSocket& socket);
  void prepare_to_exit() noexcept;
  void log(LogLevel level, std::string_view text) const noexcept;

  Folder folder_;
  Options options_;
  ConnectOptions timeouts_;
  KnownScripts scripts_;
  SharedRenewer renewer_;
  std::recursive_mutex log_mutex_;

  // Guards what follows. The command lock is never taken under it.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<FolderServer> server_;
  // The thread that has the folder's lock and is starting the server.
  std::atomic<std::thread::id> starter_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_exiting_ = false;
  bool has_had_owner_ = false;
  std::set<Transport*> transports_;
  std::thread standby_;
  bool is_standing_by_ = false;
  const OwnerSocket* standby_socket_ = nullptr;

  ExitHook exit_hook_{[this] { prepare_to_exit(); }};
};

}  // namespace inlay::detail
