#include "client/pipe.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "inlay/client.hpp"
#include "server/api/embedded_engine.hpp"
#include "server/core/engine.hpp"
#include "server/net/resp_connection.hpp"

namespace inlay::detail {
namespace {

// Gathers what is sent to it.
class StringSink final : public ByteSink {
 public:
  Transfer send(std::span<const std::string_view> runs) noexcept override try {
    for (const std::string_view run : runs) bytes += run;
    return {.size = bytes.size()};
  } catch (const std::bad_alloc&) {
    return {.has_ended = true};
  }

  std::string bytes;
};

// A base class, so that the engine outlives the Connection.
struct KeptEngine {
  std::shared_ptr<Engine> kept_engine;
};

class PipeConnection final : public Pipe, private KeptEngine, public RespConnection {
 public:
  explicit PipeConnection(std::shared_ptr<Engine> engine)
      : KeptEngine{std::move(engine)}, RespConnection(*kept_engine) {
    const CommandScope scope(engine_);
    if (engine_.is_stopped()) throw ConnectionError("the server has stopped");
    attach();
  }

  ~PipeConnection() override {
    const CommandScope scope(engine_);
    woken_.wait(engine_.lock(), [this] { return !is_in_busy_script(); });
    // As from a socket, a waiter takes nothing, but what was only held back runs.
    is_abandoned_ = true;
    do {
      while (run_some()) {
      }
    } while (session_.waiting && hang_up());
    static_cast<void>(engine_.journals().commit());
    detach();
  }

  void write(std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    if (has_ended_) return;
    input_.append(bytes);
    for (bool has_more = true; has_more;) {
      const CommandScope scope(engine_);
      has_more = run_some();
      if (!has_more) finish_round();
    }
    announce();
  }

  std::optional<std::string> read() override {
    const std::lock_guard lock(mutex_);
    if (has_ended_) return std::nullopt;
    if (const std::lock_guard wake_lock(wake_mutex_); !std::exchange(is_ready_, false)) return "";
    bool has_more = false;
    bool is_last = false;
    {
      const CommandScope scope(engine_);
      if (is_in_busy_script()) return "";
      has_more = run_some() || is_congested();
      finish_round();
      engine_.stats().net_output_bytes += output_.release();
      has_more |= output_.unreleased() > 0;
      is_last = session_.closing;
      has_ended_ = session_.drop_output;
      if (is_last) detach();
    }
    StringSink sink;
    has_ended_ = has_ended_ || !output_.send(sink) || (is_last && sink.bytes.empty());
    if (ByteBuffer unwanted; !output_.is_sending()) output_.give_back(unwanted);
    if (has_more || is_last || output_.is_sending()) announce();
    return has_ended_ ? std::nullopt : std::optional(std::move(sink.bytes));
  }

  bool is_ready(const std::function<void()>& wake) override {
    const std::lock_guard lock(wake_mutex_);
    if (!is_ready_) wake_ = wake;
    return is_ready_;
  }

 private:
  ConnectionInfo describe() const override {
    return {.address = "in-process:" + std::to_string(static_cast<std::int64_t>(session_.id)),
            .local_address = "in-process:0",
            .loopback = true,
            .output_bytes = output_.size(),
            .output_capacity = output_.capacity()};
  }

  void notify() noexcept override {
    woken_.notify_all();
    announce();
  }

  void announce() noexcept {
    const std::lock_guard lock(wake_mutex_);
    is_ready_ = true;
    if (wake_) std::exchange(wake_, {})();
  }

  // Under the command lock. True if more requests may be ready to run.
  bool run_some() noexcept try {
    constexpr std::size_t kRequestsPerRound = 128;
    const auto can_run = [this] {
      return !session_.closing && !has_unfinished_command() && (is_abandoned_ || !is_congested());
    };
    if (input_.empty() || !can_run() || !parse_requests(input_.view(), batch_, kRequestsPerRound)) {
      return false;
    }
    std::size_t done = 0;
    for (; done < batch_.size() && can_run(); ++done) {
      if (!batch_[done].empty()) execute(batch_[done]);
      if (is_abandoned_) output_.discard();
    }
    const std::size_t used = batch_.bytes_of_first(done);
    engine_.stats().net_input_bytes += used;
    batch_.clear();
    input_.consume(used);
    if (input_.empty()) input_ = {};
    return done > 0 && !input_.empty();
  } catch (const std::bad_alloc& error) {
    drop(error.what());
    return false;
  }

  // Under the command lock.
  void finish_round() noexcept {
    if (is_in_busy_script()) return;
    enforce_input_limit(input_.size());
    enforce_output_limit();
    confirm_replies(engine_.journals().commit());
  }

  // Held through a write or a read, and taken before the command lock.
  std::mutex mutex_;
  ByteBuffer input_;
  RequestBatch batch_;
  bool has_ended_ = false;
  bool is_abandoned_ = false;  // Nobody will read its replies.

  std::condition_variable_any woken_;  // With the command lock.
  std::mutex wake_mutex_;
  bool is_ready_ = false;
  std::function<void()> wake_;
};

}  // namespace

std::unique_ptr<Pipe> open_pipe(const Server& server) {
  return std::make_unique<PipeConnection>(ServerAccess::engine_of(server));
}

}  // namespace inlay::detail
