#include "protocol/resp_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "protocol/copy_bytes.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxDigits = 20;
// The most that an element adds to its payload: a type, a number and two line ends.
constexpr std::size_t kMaxFraming = 1 + kMaxDigits + 2 + 2;

char* end_line(char* out) { return copy_bytes(out, "\r\n"); }

template <class Integer>
[[gnu::noinline]] char* put_digits(char* out, Integer number) {
  return fmt::format_to(out, FMT_COMPILE("{}"), number);
}

template <class Integer>
[[gnu::always_inline]] inline char* put_header(char* out, char type, Integer number) {
  *out++ = type;
  const auto small = static_cast<std::uint64_t>(number);
  if (small >= 100) return end_line(put_digits(out, number));
  if (small >= 10) *out++ = static_cast<char>('0' + small / 10);
  *out++ = static_cast<char>('0' + small % 10);
  return end_line(out);
}

[[gnu::always_inline]] inline char* put_bulk(char* out, std::string_view bytes) {
  return end_line(copy_bytes(put_header(out, '$', bytes.size()), bytes));
}

constexpr char type_of(Aggregate kind) {
  switch (kind) {
    case Aggregate::map: return '%';
    case Aggregate::set: return '~';
    case Aggregate::push: return '>';
    case Aggregate::array: break;
  }
  return '*';
}

}  // namespace

// A payload past the cap is refused before any memory is taken for it.
inline char* RespWriter::prepare(std::size_t payload) {
  if (payload > reply_limit_) throw ReplyTooLarge();
  return buffer().prepare(payload + kMaxFraming);
}

inline void RespWriter::commit(const char* start, const char* end) {
  const auto size = static_cast<std::size_t>(end - start);
  if (reply_size_ + size > reply_limit_) throw ReplyTooLarge();
  reply_size_ += size;
  buffer().commit(size);
}

[[gnu::always_inline]] inline void RespWriter::literal(std::string_view bytes) {
  char* out = prepare(bytes.size());
  commit(out, copy_bytes(out, bytes));
}

void RespWriter::line(char type, std::string_view text) {
  char* start = prepare(text.size());
  char* out = start;
  *out++ = type;
  for (const char c : text) *out++ = c == '\r' || c == '\n' ? ' ' : c;
  commit(start, end_line(out));
}

void RespWriter::ok() { literal("+OK\r\n"); }
void RespWriter::status(std::string_view text) { line('+', text); }
void RespWriter::error(std::string_view text) { line('-', text); }
void RespWriter::resp3_double(std::string_view text) { line(',', text); }
void RespWriter::resp3_big_number(std::string_view digits) { line('(', digits); }
void RespWriter::resp3_boolean(bool value) { literal(value ? "#t\r\n" : "#f\r\n"); }
void RespWriter::null() { resp3() ? literal("_\r\n") : literal("$-1\r\n"); }
void RespWriter::null_array() { resp3() ? null() : literal("*-1\r\n"); }

void RespWriter::integer(std::int64_t value) {
  char* out = prepare(0);
  commit(out, put_header(out, ':', value));
}

void RespWriter::bulk(std::string_view bytes) {
  char* out = prepare(bytes.size());
  commit(out, put_bulk(out, bytes));
}

void RespWriter::shared_bulk(const SharedBytes& bytes) {
  if (sharing_ == Sharing::copy || bytes.view.empty()) return bulk(bytes.view);
  char* start = prepare(0);
  char* body = put_header(start, '$', bytes.view.size());
  const char* end = end_line(body);
  const std::size_t size = static_cast<std::size_t>(end - start) + bytes.view.size();
  if (reply_size_ + size > reply_limit_) throw ReplyTooLarge();
  output_.reserve_shared();
  buffer().commit(static_cast<std::size_t>(body - start));
  output_.append(bytes);
  buffer().commit(static_cast<std::size_t>(end - body));
  reply_size_ += size;
}

void RespWriter::aggregate(Aggregate kind, std::size_t size) {
  char* out = prepare(0);
  commit(out, put_header(out, type_of(kind), size));
}

// The format takes exactly three bytes, so it is cut or padded.
void RespWriter::resp3_verbatim(std::string_view text, std::string_view format) {
  constexpr std::string_view kBlankFormat = "   :";
  const std::size_t size = kBlankFormat.size() + text.size();
  char* start = prepare(size);
  char* prefix = put_header(start, '=', size);
  char* end = end_line(copy_bytes(copy_bytes(prefix, kBlankFormat), text));
  copy_bytes(prefix, format.substr(0, 3));
  commit(start, end);
}

void RespWriter::rewind(Level level) noexcept {
  const std::size_t kept = level == Level::reply ? 0 : element_start_;
  output_.truncate(output_.size() - std::min(reply_size_ - kept, output_.size()));
  reply_size_ = kept;
}

void append_request(ByteBuffer& out, Args args) {
  std::size_t most = kMaxFraming;
  for (const std::string_view arg : args) most += arg.size() + kMaxFraming;
  char* start = out.prepare(most);
  char* end = put_header(start, '*', args.size());
  for (const std::string_view arg : args) end = put_bulk(end, arg);
  out.commit(static_cast<std::size_t>(end - start));
}

}  // namespace inlay::detail
