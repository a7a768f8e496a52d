#pragma once

#include <memory>

#include "client/transport.hpp"
#include "inlay/server.hpp"
#include "platform/process_hooks.hpp"
#include "server/api/store/folder.hpp"
#include "server/api/store/owner_record.hpp"

namespace inlay::detail {

class Engine;

// The server of a folder that this process owns. Any thread may use it.
class FolderServer {
 public:
  // Loads the data and serves it, or throws an error that names the cause.
  FolderServer(const Folder& folder, std::unique_ptr<FolderLock> lock, Options options);
  FolderServer(const FolderServer&) = delete;
  FolderServer& operator=(const FolderServer&) = delete;
  ~FolderServer();

  OwnerId id() const { return id_; }
  std::unique_ptr<Transport> connect() const;
  // By `close`, or by SHUTDOWN.
  bool is_stopped() const;

  // Disconnects the joined processes, and returns once they have the replies to all that has run.
  // From then on the process may end at any moment. In-process calls go on.
  void dismiss_others() const noexcept;
  // Does that, stops, and releases the folder. Throws SaveError if the data could not be saved.
  void close();

 private:
  UninheritedSockets sockets_;
  std::shared_ptr<Engine> engine_;
  OwnerId id_{};
};

}  // namespace inlay::detail
