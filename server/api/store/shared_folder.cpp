#include "server/api/store/shared_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/store/pool.hpp"
#include "platform/quiet_thread.hpp"
#include "server/api/store/sharing.hpp"
#include "server/core/event_loop.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// Between two looks for an owner.
constexpr std::chrono::microseconds kShortestPause = 100us;
constexpr std::chrono::microseconds kLongestPause = 10ms;
// Between the standby's attempts after one has failed. Each may load all of the data.
constexpr std::chrono::seconds kShortestRetry = 1s;
constexpr std::chrono::seconds kLongestRetry = 60s;
// How long a killed owner's TCP port may stay taken after its lock is free.
constexpr auto kPortRelease = 500ms;
constexpr auto kLongestWaitAtExit = 3s;

}  // namespace

SharedFolder::SharedFolder(std::string path, Options options, const ConnectOptions& timeouts)
    : folder_(std::move(path)), options_(std::move(options)), timeouts_(timeouts) {
  options_.dir = folder_.path();
  options_.unixsocket = folder_.socket_path();
  if (options_.log) {
    // The standby logs too, and one line goes at a time. The callback's own runtime may be gone by
    // the time that the process exits.
    options_.log = [this, callback = std::move(options_.log)](LogLevel level,
                                                              std::string_view text) {
      const std::lock_guard lock(log_mutex_);
      if (!is_exiting_) callback(level, text);
    };
  }
  // Built now, since a fork while the standby builds it would leave the child waiting for it.
  sharing_registry();
}

SharedFolder::~SharedFolder() {
  try {
    close();
  } catch (const std::exception&) {
    // The server has logged why it could not save.
  }
}

SharedFolder::Owner SharedFolder::find_owner(const std::function<bool()>& should_stop) {
  const auto started = steady_clock::now();
  auto deadline = real_time_in(timeouts_.connect_timeout);
  std::unique_ptr<OwnerSocket> socket;
  std::optional<ProcessStatus> seen;
  for (auto pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (auto server = own_server()) return {.server = std::move(server)};
    if (should_stop()) throw ConnectionError("gave up waiting for the owner of " + folder_.path());
    try {
      if (!socket && !is_starting()) {
        socket = OwnerSocket::connect(folder_);
        if (!socket && take_over()) continue;
      }
      if (socket && socket->join(steady_clock::now() + kLongestPause)) {
        if (accept_as_joined()) return {.socket = std::move(socket)};
        socket.reset();
      }
    } catch (const OwnerLost&) {
      socket.reset();
      pause = kShortestPause;
    } catch (const ListenError& error) {
      const std::lock_guard lock(mutex_);
      if (!error.is_taken || !has_had_owner_ || steady_clock::now() > started + kPortRelease) throw;
    }
    if (!socket) std::this_thread::sleep_for(pause);

    if (steady_clock::now() < deadline) continue;
    const std::optional<pid_t> owner = socket ? socket->owner_pid() : folder_.lock_holder();
    if (!is_starting() && !is_changing_hands(owner, seen)) {
      throw ConnectionError(describe_silence(owner));
    }
    deadline = real_time_in(timeouts_.connect_timeout);
  }
}

// Null unless this process has a server that is running.
std::shared_ptr<FolderServer> SharedFolder::own_server() {
  if (is_closed_) throw_store_closed();
  if (starter_ == std::this_thread::get_id()) {
    throw UsageError("the log callback cannot use the store while its data is loaded");
  }
  std::unique_lock lock(mutex_);
  std::shared_ptr<FolderServer> server = server_;
  lock.unlock();
  if (!server || !server->is_stopped()) return server;

  // SHUTDOWN has stopped it and released the folder.
  lock.lock();
  if (server_ != server) return nullptr;
  server_.reset();
  lock.unlock();
  try {
    server->close();
  } catch (const SaveError&) {
    // It was told to stop all the same, and has logged the cause.
  }
  return nullptr;
}

// False if another process or thread has the folder's lock.
bool SharedFolder::take_over() {
  std::unique_lock lock(mutex_);
  if (is_closed_ || server_ || is_starting()) return false;
  if (!folder_.is_in_place()) {
    throw StartError("the folder " + folder_.path() + " was deleted or moved; open it again");
  }
  std::unique_ptr<FolderLock> folder_lock = folder_.try_lock();
  if (!folder_lock) return false;
  starter_ = std::this_thread::get_id();
  lock.unlock();

  std::shared_ptr<FolderServer> server;
  std::exception_ptr failure;
  try {
    server = std::make_shared<FolderServer>(folder_, std::move(folder_lock), options_);
    if (is_exiting_) server->dismiss_others();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  server_ = std::move(server);
  starter_ = std::thread::id();
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  const bool has_predecessor = std::exchange(has_had_owner_, true);
  lock.unlock();
  if (has_predecessor) log(LogLevel::notice, "This process has taken over " + folder_.path());
  return true;
}

// An owner that is loading or closing gets more time for as long as it is seen to work.
bool SharedFolder::is_changing_hands(std::optional<pid_t> owner,
                                     std::optional<ProcessStatus>& seen) const {
  const auto record = OwnerRecord::open(folder_.socket_path());
  if (!record || record->pid() != owner || record->phase() == OwnerRecord::Phase::serving) {
    return false;
  }
  const std::optional<ProcessStatus> before = std::exchange(seen, status_of_process(record->pid()));
  return seen && !seen->is_stopped && seen != before;
}

std::string SharedFolder::describe_silence(std::optional<pid_t> owner) const {
  if (!owner) return fmt::format("timed out: the owner of {} does not answer", folder_.path());
  const auto status = status_of_process(*owner);
  const auto record = OwnerRecord::open(folder_.socket_path());
  std::string_view failing = "does not answer";
  if (!record || record->pid() != owner) failing = "does not share it; use inlay::open there too";
  if (status && status->is_stopped) failing = "is stopped";
  return fmt::format("timed out: the owner of {}, process {}, {}", folder_.path(), *owner, failing);
}

// False if the connection that was just made leads to this object's own server.
bool SharedFolder::accept_as_joined() {
  const std::lock_guard lock(mutex_);
  if (is_closed_ || server_ || is_starting()) return false;
  has_had_owner_ = true;
  if (is_standing_by_ || is_exiting_) return true;
  if (standby_.joinable()) standby_.join();
  standby_ = start_quiet_thread([this] { stand_by(); });
  is_standing_by_ = true;
  return true;
}

void SharedFolder::stand_by() noexcept {
  const auto should_stop = [this] { return is_closed_ || is_exiting_; };
  for (auto retry = kShortestRetry; !should_stop();) {
    try {
      const Owner owner = find_owner(should_stop);
      if (owner.server) break;
      retry = kShortestRetry;
      await_end_of(*owner.socket);
    } catch (const std::exception& error) {
      if (should_stop()) break;
      if (retry == kShortestRetry) log(LogLevel::warning, error.what());
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, retry, should_stop);
      retry = std::min(2 * retry, kLongestRetry);
    }
  }
  const std::lock_guard lock(mutex_);
  is_standing_by_ = false;
}

void SharedFolder::await_end_of(OwnerSocket& socket) {
  std::unique_lock lock(mutex_);
  if (is_closed_) return;
  standby_socket_ = &socket;
  lock.unlock();
  try {
    while (socket.read(std::nullopt)) {
    }
  } catch (const std::exception&) {
    // That is the end.
  }
  lock.lock();
  standby_socket_ = nullptr;
}

void SharedFolder::prepare_to_exit() noexcept {
  std::unique_lock lock(mutex_);
  is_exiting_ = true;
  changed_.wait_for(lock, kLongestWaitAtExit, [this] { return !is_starting(); });
  const std::shared_ptr<FolderServer> server = server_;
  lock.unlock();
  if (server) server->dismiss_others();
}

void SharedFolder::add(Transport& transport) {
  const std::lock_guard lock(mutex_);
  transports_.insert(&transport);
}

void SharedFolder::remove(Transport& transport) noexcept {
  const std::lock_guard lock(mutex_);
  transports_.erase(&transport);
}

void SharedFolder::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
  for (Transport* transport : transports_) transport->interrupt();
  if (standby_socket_ != nullptr) standby_socket_->shut_down();
  changed_.wait(lock, [this] { return !is_starting(); });
  const std::shared_ptr<FolderServer> server = std::move(server_);
  std::thread standby = std::move(standby_);
  lock.unlock();
  if (standby.joinable()) standby.join();
  if (server) server->close();
}

void SharedFolder::log(LogLevel level, std::string_view text) const noexcept try {
  if (options_.log) options_.log(level, text);
} catch (...) {
  // There is nobody to tell but the code that threw.
}

}  // namespace inlay::detail
