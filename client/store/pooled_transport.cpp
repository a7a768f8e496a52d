#include "client/store/pooled_transport.hpp"

#include <mutex>
#include <optional>
#include <utility>

namespace inlay::detail {
namespace {

class PooledTransport final : public Transport {
 public:
  explicit PooledTransport(std::shared_ptr<ConnectionPool> pool) : pool_(std::move(pool)) {}

  Reply call(Args args) override {
    Use use(*this);
    return use.connection().call(args);
  }
  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    Use use(*this);
    return use.connection().pipeline(commands);
  }
  std::optional<Reply> receive(std::optional<std::chrono::milliseconds> /*timeout*/) override {
    throw UsageError("a pooled connection receives no messages");
  }

  std::optional<Reply> try_call(Args args, bool cancel) override try {
    if (!stepped_) stepped_ = std::make_unique<Use>(*this);
    std::optional<Reply> reply = stepped_->connection().try_call(args, cancel);
    if (reply) stepped_.reset();
    return reply;
  } catch (...) {
    stepped_.reset();
    throw;
  }
  PollTarget watch(const Wake& wake) override {
    return stepped_->connection().transport().watch(wake);
  }

  bool reopen() override { return !pool_->is_closed(); }
  std::unique_ptr<Transport> duplicate() override { return make_pooled_transport(pool_); }
  void set_deadline(RealDeadline deadline) noexcept override { deadline_ = deadline; }
  void interrupt() noexcept override {
    const std::lock_guard lock(mutex_);
    is_interrupted_ = true;
    if (active_ != nullptr) active_->interrupt();
  }
  bool is_idle() const override { return true; }
  std::optional<std::string> identity() const override { return ""; }

 private:
  // A borrowed connection, with this transport's deadline and within reach of its `interrupt`.
  class Use {
   public:
    explicit Use(PooledTransport& owner) : owner_(owner), connection_(*owner.pool_) {
      const std::lock_guard lock(owner.mutex_);
      if (owner.is_interrupted_) throw ConnectionError("interrupted");
      owner.active_ = &connection_.transport();
      owner.active_->set_deadline(owner.deadline_);
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      const std::lock_guard lock(owner_.mutex_);
      owner_.active_->set_deadline(std::nullopt);
      owner_.active_ = nullptr;
      if (owner_.is_interrupted_) connection_.set_reusable(false);
    }

    ConnectionPool::Borrowed& connection() { return connection_; }

   private:
    PooledTransport& owner_;
    ConnectionPool::Borrowed connection_;
  };

  std::shared_ptr<ConnectionPool> pool_;
  RealDeadline deadline_;
  std::mutex mutex_;
  Transport* active_ = nullptr;
  bool is_interrupted_ = false;
  // The connection of a call that is waiting.
  std::unique_ptr<Use> stepped_;
};

}  // namespace

std::unique_ptr<Transport> make_pooled_transport(std::shared_ptr<ConnectionPool> pool) {
  return std::make_unique<PooledTransport>(std::move(pool));
}

}  // namespace inlay::detail
