#include "server/net/socket_output.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "protocol/reply_text.hpp"

namespace inlay::detail {
namespace {

// On loopback, one call goes on for as long as the peer keeps reading.
constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
constexpr std::size_t kLargestSpare = std::size_t{256} << 10;
constexpr std::size_t kRangesWorthKeeping = 64;

Transfer send_front(ByteSink& stream, const OutputQueue& queue) {
  if (const std::string_view bytes = queue.copied().view(); bytes.size() == queue.size()) {
    return stream.send(std::array{bytes.substr(0, kMostAtOnce)});
  }
  std::array<std::string_view, ByteSink::kMostRuns> runs;
  const std::size_t available = queue.front(runs);
  std::size_t count = 0;
  for (std::size_t room = kMostAtOnce; count < available && room > 0; ++count) {
    runs[count] = runs[count].substr(0, room);
    room -= runs[count].size();
  }
  return stream.send(std::span(runs).first(count));
}

}  // namespace

void SocketOutput::borrow(ByteBuffer& spare) {
  if (writer_.buffer().capacity() == 0) writer_.buffer().swap(spare);
}

void SocketOutput::mark_acknowledgement() {
  if (unreleased() > reply_start_) acknowledgements_.push_back({reply_start_, unreleased()});
}

void SocketOutput::discard() noexcept {
  writer_.output() = {};
  held_.reset();
  acknowledgements_.clear();
}

std::string SocketOutput::describe_reply(std::size_t wanted) const {
  // No value's text is shorter than a quarter of its bytes.
  const std::size_t end = std::min(unreleased(), reply_start_ + 4 * wanted);
  std::string resp;
  for (std::vector<std::string_view> runs(4); reply_start_ + resp.size() < end;) {
    std::size_t position = 0;
    for (const std::string_view run : std::span(runs).first(writer_.output().front(runs))) {
      const std::size_t next = reply_start_ + resp.size();
      if (next < position + run.size()) resp += run.substr(next - position, end - next);
      position += run.size();
      if (position >= end) return reply_text(resp);
    }
    runs.resize(2 * runs.size());
  }
  return {};
}

OutputQueue SocketOutput::split_off(std::size_t size) {
  OutputQueue queue;
  writer_.output().move_front(size, queue);
  writer_.output().swap(queue);
  return queue;
}

void SocketOutput::cut_reply(std::size_t bytes) {
  if (unreleased() <= reply_start_) return;
  split_off(reply_start_ + std::min(bytes, unreleased() - reply_start_ - 1));
}

void SocketOutput::hold_reply() {
  auto held = std::make_unique<RespWriter>(RespWriter::Sharing::refer);
  held->output() = split_off(reply_start_);
  held_reply_size_ = held->output().size();
  held_ = std::move(held);
}

void SocketOutput::release_reply() {
  if (!held_) return;
  unread_pushes_ += held_pushes();
  held_reply_size_ = 0;
  held_->output().move_front(held_size(), begin_reply().output());
  held_.reset();
}

void SocketOutput::retract_acknowledgements(std::string_view error) {
  OutputQueue& written = writer_.output();
  RespWriter corrected;
  std::size_t taken = 0;
  for (const auto [start, end] : acknowledgements_) {
    written.move_front(start - taken, corrected.output());
    written.consume(end - start);
    corrected.error(error);
    taken = end;
  }
  written.move_front(written.size(), corrected.output());
  written.swap(corrected.output());
}

std::size_t SocketOutput::release() noexcept {
  unread_pushes_ = std::min(unread_pushes(), size());
  acknowledgements_.clear();
  if (acknowledgements_.capacity() > kRangesWorthKeeping) acknowledgements_.shrink_to_fit();
  if (is_sending()) return 0;
  sending_ = std::move(writer_.output());
  publish_sizes();
  return sending_.size();
}

bool SocketOutput::send(ByteSink& stream) noexcept {
  if (!is_sending()) return true;
  const Transfer sent = send_front(stream, sending_);
  sending_.consume(sent.size);
  publish_sizes();
  return !sent.has_ended;
}

ByteBuffer SocketOutput::give_back(ByteBuffer& spare) noexcept {
  ByteBuffer& buffer = sending_.copied();
  ByteBuffer large;
  if (buffer.capacity() > spare.capacity()) {
    (buffer.capacity() <= kLargestSpare ? spare : large).swap(buffer);
  }
  sending_ = {};
  publish_sizes();
  return large;
}

void SocketOutput::publish_sizes() noexcept {
  unsent_.store(sending_.size(), std::memory_order_relaxed);
  sending_capacity_.store(sending_.capacity(), std::memory_order_relaxed);
}

}  // namespace inlay::detail
