// Built twice on Linux: for the reactor on epoll, and for the one on Asio.

#include "platform/reactor.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "platform/descriptor.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;

// What the reactor's thread has done.
class Transcript {
 public:
  void add(std::string_view text) {
    const std::lock_guard lock(mutex_);
    text_ += text;
    grown_.notify_all();
  }
  std::string once_it_has(std::size_t size) {
    std::unique_lock lock(mutex_);
    grown_.wait_for(lock, 20s, [&] { return text_.size() >= size; });
    return text_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable grown_;
  std::string text_;
};

struct Task final : Watcher {
  explicit Task(std::function<void()> work) : run(std::move(work)) {}
  void on_ready(Readiness /*readiness*/) noexcept override { run(); }

  std::function<void()> run;
};

// Both ends of a TCP connection.
struct SocketPair {
  SocketPair() {
    const Descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(listener.get(), any, size), 0);
    EXPECT_EQ(::listen(listener.get(), 1), 0);
    EXPECT_EQ(::getsockname(listener.get(), any, &size), 0);
    EXPECT_EQ(::connect(far.get(), any, size), 0);
    near = Descriptor(::accept(listener.get(), nullptr, nullptr));
  }

  void send(std::string_view bytes, int flags = 0) const {
    EXPECT_EQ(::send(far.get(), bytes.data(), bytes.size(), flags), std::ssize(bytes));
  }
  void send_and_see_arrive(std::string_view bytes) const {
    send(bytes);
    pollfd arrival{near.get(), POLLIN, 0};
    EXPECT_EQ(::poll(&arrival, 1, 20'000), 1);
  }

  Descriptor far{::socket(AF_INET, SOCK_STREAM, 0)};
  Descriptor near;
};

// Reads as a connection does: once for each call, into a buffer of four bytes. The end is a '$'.
struct Reader final : Watcher, std::enable_shared_from_this<Reader> {
  Reader(Reactor& reactor, const SocketPair& sockets, Transcript& seen)
      : socket(sockets.near.get()), watch(std::in_place, reactor, socket), transcript(seen) {}

  void await() { watch->await(Readiness::readable, shared_from_this()); }
  void on_ready(Readiness /*readiness*/) noexcept override {
    std::array<char, 4> room{};
    const ssize_t size = ::recv(socket, room.data(), room.size(), MSG_DONTWAIT);
    if (size == 0) return transcript.add("$");
    if (size > 0 && size < std::ssize(room)) watch->note_drained();
    if (size > 0) transcript.add({room.data(), static_cast<std::size_t>(size)});
    if (const auto work = std::exchange(after_next_read, {})) work();
    await();
  }

  int socket;
  std::optional<Reactor::Watch> watch;
  Transcript& transcript;
  std::function<void()> after_next_read;
};

class ReactorTest : public testing::Test {
 protected:
  ~ReactorTest() override { reactor_->stop(); }

  void on_loop(std::function<void()> work) {
    reactor_->resume_later(std::make_shared<Task>(std::move(work)));
  }
  std::shared_ptr<Reader> reader_of(const SocketPair& sockets) {
    return std::make_shared<Reader>(*reactor_, sockets, transcript_);
  }
  void expect(std::string_view text) { EXPECT_EQ(transcript_.once_it_has(text.size()), text); }

  Transcript transcript_;
  SocketPair first_;
  SocketPair second_;
  std::optional<Reactor> reactor_{std::in_place, [this] { transcript_.add("!"); }};
};

TEST_F(ReactorTest, AReaderIsCalledUntilItHasTakenAll) {
  first_.send("0123456789");
  reader_of(first_)->await();
  expect("0123456789");
  first_.send("ab");
  expect("0123456789ab");
}

TEST_F(ReactorTest, AnEndThatCameWithTheLastBytesIsSeen) {
  first_.send("ab");
  ::shutdown(first_.far.get(), SHUT_WR);
  reader_of(first_)->await();
  expect("ab$");
}

TEST_F(ReactorTest, BytesBehindUrgentDataAreSeen) {
  first_.send("ab?", MSG_OOB);
  first_.send("cd");
  reader_of(first_)->await();
  expect("abcd");
}

TEST_F(ReactorTest, BytesThatCameWhileNobodyWaitedAreSeen) {
  const auto reader = reader_of(first_);
  reader->after_next_read = [this] {
    first_.send_and_see_arrive("b");
    reactor_->poll();
  };
  reader->await();
  first_.send("a");
  expect("ab");
}

TEST_F(ReactorTest, APollServesThoseThatWereReadyAlongWithItsCaller) {
  first_.send_and_see_arrive("a");
  second_.send_and_see_arrive("a");
  on_loop([this] {
    for (const SocketPair* sockets : {&first_, &second_}) {
      const auto reader = reader_of(*sockets);
      reader->after_next_read = [this] {
        reactor_->poll();
        transcript_.add(".");
      };
      reader->await();
    }
  });
  expect("aa..");
}

TEST_F(ReactorTest, AWriterWaitsBesideAReader) {
  const auto reader = reader_of(first_);
  on_loop([this, reader] {
    reader->watch->await(Readiness::writable,
                         std::make_shared<Task>([this] { transcript_.add("w"); }));
    reader->await();
  });
  expect("w");
  first_.send("r");
  expect("wr");
}

TEST_F(ReactorTest, TheEndOfAWatchCancelsItsWaits) {
  const auto reader = reader_of(first_);
  on_loop([this, reader] {
    reader->await();
    reader->watch.reset();
    first_.send_and_see_arrive("a");
    reader_of(second_)->await();
    second_.send("b");
  });
  expect("b");
  reactor_->signal();
  expect("b!");
}

TEST_F(ReactorTest, ItOwnsAWaitingWatcherUntilItsOwnEnd) {
  std::weak_ptr<Reader> watcher;
  {
    Reactor other([] {});
    auto reader = std::make_shared<Reader>(other, first_, transcript_);
    reader->await();
    watcher = std::exchange(reader, nullptr);
    EXPECT_FALSE(watcher.expired());
  }
  EXPECT_TRUE(watcher.expired());
}

TEST_F(ReactorTest, SignalsMerge) {
  on_loop([this] {
    reactor_->signal();
    reactor_->signal();
  });
  expect("!");
  on_loop([this] { transcript_.add(reactor_->is_own_thread() ? "own" : "???"); });
  expect("!own");
  EXPECT_FALSE(reactor_->is_own_thread());
}

TEST_F(ReactorTest, ATimerFiresOnceAtTheTimeThatWasSetLast) {
  const auto now = std::chrono::steady_clock::now();
  Reactor::Timer later(*reactor_, [this] { transcript_.add("later"); });
  Reactor::Timer sooner(*reactor_, [this] { transcript_.add("s"); });
  on_loop([&] {
    later.set(now);
    later.set(now + 1h);
    sooner.set(now + 1h);
    sooner.set(now);
  });
  expect("s");
  on_loop([&] { sooner.set(now); });
  expect("ss");
  reactor_->stop();
  EXPECT_EQ(sooner.when(), Reactor::Time::max());
  EXPECT_EQ(later.when(), now + 1h);
}

}  // namespace
}  // namespace inlay::detail
