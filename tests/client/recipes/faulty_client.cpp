#include "tests/client/recipes/faulty_client.hpp"

#include <array>
#include <utility>

#include "client/recipes/link.hpp"

namespace inlay::test {
namespace {

using detail::Args;
using detail::Transport;

class FaultyTransport final : public Transport {
 public:
  FaultyTransport(std::unique_ptr<Transport> real, ClientFaults& faults)
      : real_(std::move(real)), faults_(faults) {}

  Reply call(Args args) override {
    if (!args[0].starts_with("EVAL")) return real_->call(args);
    if (faults_.errors > 0) {
      --faults_.errors;
      return real_->call(
          std::array<std::string_view, 4>{"EVAL", "return {err = ARGV[1]}", "0", faults_.error});
    }
    Reply reply = real_->call(args);
    if (faults_.lost_replies == 0 || reply.is_error()) return reply;
    --faults_.lost_replies;
    throw OutcomeUnknown("the reply was lost");
  }
  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    return real_->pipeline(commands);
  }
  std::optional<Reply> receive(std::optional<std::chrono::milliseconds> timeout) override {
    return real_->receive(timeout);
  }
  bool reopen() override { return real_->reopen(); }
  std::unique_ptr<Transport> duplicate() override { return real_->duplicate(); }
  void set_deadline(detail::RealDeadline deadline) noexcept override {
    real_->set_deadline(deadline);
  }
  void interrupt() noexcept override { real_->interrupt(); }
  detail::SharedRenewer* shared_renewer() override { return faults_.shared_renewer; }

 private:
  std::unique_ptr<Transport> real_;
  ClientFaults& faults_;
};

}  // namespace

Client faulty_client(Client& model, ClientFaults& faults) {
  return Client(
      std::make_unique<FaultyTransport>(detail::Link(model).transport().duplicate(), faults));
}

}  // namespace inlay::test
