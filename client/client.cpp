#include "inlay/client.hpp"

#include <tuple>
#include <utility>

#include "client/command_batch.hpp"
#include "client/remote/connect.hpp"
#include "client/transport.hpp"
#include "client/waits/stepped_call.hpp"

namespace inlay {
namespace {

detail::Args checked(detail::Args args) {
  if (args.empty()) throw UsageError("a command needs a name");
  return args;
}

void leak_if_inherited(std::unique_ptr<detail::Transport>& transport) {
  if (transport && transport->must_be_leaked()) std::ignore = transport.release();
}

}  // namespace

Client Client::connect(std::string_view url, const ConnectOptions& options) {
  return Client(detail::make_remote_transport(url, options));
}

Client::Client(std::unique_ptr<detail::Transport> transport) : transport_(std::move(transport)) {}
Client::Client(Client&& other) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  if (this == &other) return *this;
  leak_if_inherited(transport_);
  transport_ = std::move(other.transport_);
  locks_ = std::move(other.locks_);
  store_ = std::move(other.store_);
  return *this;
}

Client::~Client() { leak_if_inherited(transport_); }

detail::Transport& Client::transport() const {
  if (!transport_) throw UsageError("this client has been moved from");
  transport_->refuse_if_waiting();
  return *transport_;
}

[[gnu::flatten]] Reply Client::call(std::span<const std::string_view> args) {
  return transport().call(checked(args));
}

Reply Client::call(const std::vector<std::string>& args) {
  const std::vector<std::string_view> views(args.begin(), args.end());
  return call(detail::Args(views));
}

Pending<Reply> Client::call_async(std::span<const std::string_view> args) {
  return detail::pending_call(transport(), checked(args));
}

std::vector<Reply> Client::pipeline(const std::vector<std::vector<std::string>>& commands) {
  return transport().pipeline(detail::CommandBatch(commands).commands());
}

Reply Client::receive() { return *transport().receive(std::nullopt); }

std::optional<Reply> Client::receive(std::chrono::milliseconds timeout) {
  return transport().receive(timeout);
}

Pending<std::optional<Reply>> Client::receive_async(std::chrono::milliseconds timeout) {
  return detail::pending_receive(transport(), timeout);
}

}  // namespace inlay
