#include "storage/aof/command_buffer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

// A marker, twenty digits and two line ends.
constexpr std::size_t kMaxFraming = 25;
constexpr std::size_t kRoomKeptWhenEmpty = 4 << 20;

char* put_line_end(char* out) {
  out[0] = '\r';
  out[1] = '\n';
  return out + 2;
}

char* put_length(char* out, char marker, std::size_t length) {
  *out++ = marker;
  if (length >= 100) return put_line_end(std::to_chars(out, out + 20, length).ptr);
  if (length >= 10) *out++ = static_cast<char>('0' + length / 10);
  *out++ = static_cast<char>('0' + length % 10);
  return put_line_end(out);
}

}  // namespace

void CommandBuffer::add(std::size_t database, Args command) {
  if (unit_commands_ == 1) {
    const std::size_t first_command_end = size_;
    put_text("*1\r\n$5\r\nMULTI\r\n");
    std::rotate(bytes_.data() + whole_, bytes_.data() + first_command_end, bytes_.data() + size_);
  }
  if (database_ != database) {
    const NumberText number(std::uint64_t{database});
    put_command(std::array<std::string_view, 2>{"SELECT", number});
    database_ = database;
  }
  put_command(command);
  ++unit_commands_;
}

void CommandBuffer::add_timestamp(std::int64_t unix_seconds) {
  if (unit_is_open() || timestamp_ == unix_seconds) return;
  put_text("#TS:");
  put_text(NumberText(unix_seconds));
  put_text("\r\n");
  timestamp_ = unix_seconds;
  whole_ = size_;
}

void CommandBuffer::drop_whole_units() {
  std::copy(bytes_.data() + whole_, bytes_.data() + size_, bytes_.data());
  size_ -= whole_;
  whole_ = 0;
  if (size_ == 0 && bytes_.size() > kRoomKeptWhenEmpty) bytes_ = std::vector<char>();
}

char* CommandBuffer::room(std::size_t size) {
  if (bytes_.size() - size_ < size) bytes_.resize(std::max(size_ + size, 2 * bytes_.size()));
  return bytes_.data() + size_;
}

void CommandBuffer::put_text(std::string_view text) {
  std::copy(text.begin(), text.end(), room(text.size()));
  size_ += text.size();
}

void CommandBuffer::put_command(Args command) {
  std::size_t most = kMaxFraming;
  for (const std::string_view arg : command) most += arg.size() + kMaxFraming;

  char* out = put_length(room(most), '*', command.size());
  for (const std::string_view arg : command) {
    out = put_length(out, '$', arg.size());
    out = put_line_end(std::copy(arg.begin(), arg.end(), out));
  }
  size_ = out - bytes_.data();
}

}  // namespace inlay::detail
