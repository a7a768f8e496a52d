#include "server/api/store/folder_server.hpp"

#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "server/api/embedded_engine.hpp"
#include "server/api/local_client.hpp"
#include "server/api/store/sharing.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;

// Only a process that is itself stopped takes this long to read a reply.
constexpr auto kLongestDismissal = 3s;

}  // namespace

FolderServer::FolderServer(const Folder& folder, std::unique_ptr<FolderLock> lock, Options options)
    : sockets_(folder.socket_path()) {
  // A killed owner's lock may be free a moment before its socket is closed.
  ::unlink(folder.socket_path().c_str());
  sockets_.set_tcp_port(options.port);
  engine_ = start_engine(sharing_registry(), std::move(options),
                         file_system_with_lock(folder.path(), std::move(lock)));
  sockets_.set_tcp_port(port_of(*engine_));

  const CommandScope scope(*engine_);
  auto& sharing = engine_->features().get<Sharing>();
  id_ = sharing.owner();
  sharing.begin_serving();
}

FolderServer::~FolderServer() {
  dismiss_others();
  engine_->close();
}

std::unique_ptr<Transport> FolderServer::connect() const { return make_local_transport(engine_); }

bool FolderServer::is_stopped() const {
  const CommandScope scope(*engine_);
  return engine_->is_stopped();
}

void FolderServer::dismiss_others() const noexcept {
  const auto is_done = [this] {
    const CommandScope scope(*engine_);
    auto& sharing = engine_->features().get<Sharing>();
    sharing.dismiss();
    return !sharing.owes_replies();
  };
  const auto deadline = std::chrono::steady_clock::now() + kLongestDismissal;
  while (!is_done() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(200us);
  }
}

void FolderServer::close() {
  dismiss_others();
  sockets_.set_tcp_port(0);
  close_engine(*engine_);
}

}  // namespace inlay::detail
