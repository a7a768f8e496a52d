#include "tests/client/recipes/backends.hpp"

#include <algorithm>
#include <thread>

#include "client/recipes/link.hpp"
#include "client/store/backend.hpp"

namespace inlay::test {
namespace {

using std::chrono::milliseconds;

bool is_inlay(Backend backend) { return backend == Backend::in_process || backend == Backend::tcp; }

std::optional<std::string> program_of(Backend backend) {
  return backend == Backend::redis ? reference_program("INLAY_REDIS_BIN", "redis-server")
                                   : reference_program("INLAY_VALKEY_BIN", "valkey-server");
}

// In-process connections to a server that the test owns.
class ServerBackend final : public detail::StoreBackend {
 public:
  explicit ServerBackend(const Server& server) : server_(server) {}

  std::unique_ptr<detail::Transport> connect() override {
    Client model = server_.connect();
    return detail::Link(model).transport().duplicate();
  }
  std::string url() override { return url_of(server_.port()); }
  std::string backup() override { throw UsageError("the test's server has no folder"); }
  void restore(const std::string& /*path*/) override { backup(); }
  void close() override {}

 private:
  const Server& server_;
};

}  // namespace

std::string url_of(std::uint16_t port) { return "redis://127.0.0.1:" + std::to_string(port); }

std::string backend_name(const testing::TestParamInfo<Backend>& info) {
  constexpr const char* kNames[] = {"InProcess", "Tcp", "Redis", "Valkey"};
  return kNames[static_cast<std::size_t>(info.param)];
}

Node::Node(Backend backend, const NodeOptions& options) : backend_(backend) {
  if (!is_inlay(backend) || !options.snapshot.empty()) folder_.emplace();
  if (!options.snapshot.empty())
    std::filesystem::copy_file(options.snapshot, folder_->path() / "dump.rdb");
  if (is_inlay(backend)) {
    server_.emplace(
        Options{.unixsocket = options.unixsocket, .dir = folder_ ? folder_->path().string() : ""});
    controls_.emplace(*server_).freeze();
    return;
  }
  // These look for timeouts only `hz` times a second.
  Strings flags = {"--dir", folder_->path(), "--hz", "500"};
  if (!options.unixsocket.empty()) flags.insert(flags.end(), {"--unixsocket", options.unixsocket});
  process_.emplace(*program_of(backend), flags);
}

Client Node::connect(const ConnectOptions& options) const {
  return backend_ == Backend::in_process ? server_->connect()
                                         : Client::connect(url_of(port()), options);
}

Store Node::open_store() const {
  // A forked child opens it again, and cannot ask its parent's Server for the port.
  return detail::make_store(
      [this, url = url_of(port())]() -> std::shared_ptr<detail::StoreBackend> {
        if (backend_ == Backend::in_process) return std::make_shared<ServerBackend>(*server_);
        return detail::make_remote_backend(url, {});
      });
}

void BackendTest::SetUp() {
  if (!is_inlay(GetParam()) && !program_of(GetParam())) {
    GTEST_SKIP() << "INLAY_REDIS_BIN or INLAY_VALKEY_BIN is not set";
  }
  node_.emplace(GetParam(), node_options());
  client_ = connect();
  other_ = connect();
  clock_ = connect();
}

milliseconds BackendTest::server_time() {
  const std::vector<Reply> time = clock_->call("TIME").array();
  return milliseconds(std::stoll(time[0].string()) * 1000 + std::stoll(time[1].string()) / 1000);
}

Strings BackendTest::keys(const std::string& pattern) {
  Strings names;
  for (const Reply& name : connect().call("KEYS", pattern).array()) names.push_back(name.string());
  std::ranges::sort(names);
  return names;
}

void BackendTest::await_blocked(std::size_t count) {
  if (is_inlay(GetParam())) {
    EXPECT_TRUE(controls().wait_for_blocked(count));
    return;
  }
  const std::string line = "blocked_clients:" + std::to_string(count);
  const milliseconds end = server_time() + kLong;
  while (clock_->call("INFO", "clients").string().find(line) == std::string::npos) {
    ASSERT_LT(server_time(), end);
    std::this_thread::yield();
  }
}

void BackendTest::pass(milliseconds span) {
  if (is_inlay(GetParam())) return controls().advance(span + 1ms);
  clock_->call("XREAD", "BLOCK", span.count() + 2, "STREAMS", "nothing", "0-0");
}

void BackendTest::wait_through(milliseconds span, const std::function<void()>& wait) {
  if (!is_inlay(GetParam())) return wait();
  wait_for([&] { pass(span); }, wait);
}

void BackendTest::wait_for(const std::function<void()>& event, const std::function<void()>& wait) {
  std::future<void> waiter = std::async(std::launch::async, wait);
  await_blocked();
  event();
  if (waiter.wait_for(kLong / 2) != std::future_status::ready) {
    ADD_FAILURE() << "the waiter was not woken";
    if (is_inlay(GetParam())) controls().begin_outage();
  }
  waiter.get();
}

}  // namespace inlay::test
