#include "protocol/request_parser.hpp"

#include <algorithm>
#include <optional>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kUnauthenticatedArgs = 10;
constexpr std::size_t kUnauthenticatedBulkLength = std::size_t{16} << 10;

// Reads the usual "<type><digits>\r\n" at `at`, and returns what follows it. Returns null for
// anything else: a sign, a leading zero, very many digits, or too few bytes to tell.
[[gnu::always_inline]] inline const char* read_plain_header(const char* at, const char* end,
                                                            char type, std::size_t& number) {
  constexpr std::ptrdiff_t kShortestBulk = std::string_view("$0\r\n\r\n").size();
  constexpr std::ptrdiff_t kMostDigits = 9;
  const auto digit_at = [](const char* place) { return static_cast<unsigned char>(*place - '0'); };
  if (end - at < kShortestBulk || at[0] != type) return nullptr;
  number = digit_at(at + 1);
  if (number > 9) return nullptr;
  if (at[2] == '\r') return at + 4;
  if (number == 0 || digit_at(at + 2) > 9) return nullptr;
  number = number * 10 + digit_at(at + 2);
  if (at[3] == '\r') return at + 5;
  const char* const last = at + std::min(end - at - 2, 1 + kMostDigits);
  for (at += 3; at < last && digit_at(at) <= 9;) {
    number = number * 10 + digit_at(at);
    if (*++at == '\r') return at + 2;
  }
  return nullptr;
}

// The fast path, for a complete and well-formed array. Returns its end, or null if it is anything
// else.
[[gnu::always_inline]] inline const char* read_plain_array(const char* at, const char* end,
                                                           std::size_t max_args,
                                                           std::size_t max_length,
                                                           std::vector<std::string_view>& args) {
  std::size_t count = 0;
  at = read_plain_header(at, end, '*', count);
  if (at == nullptr || count > max_args) return nullptr;
  for (; count > 0; --count) {
    std::size_t length = 0;
    at = read_plain_header(at, end, '$', length);
    if (at == nullptr || length > max_length || length + 2 > static_cast<std::size_t>(end - at)) {
      return nullptr;
    }
    args.emplace_back(at, length);
    at += length + 2;
  }
  return at;
}

}  // namespace

// The slow path for one request: it can be resumed, and it reports what is wrong. Like Redis,
// it does not look at the byte after a '\r', or at the two after a bulk string.
class RequestParser::Scanner {
 public:
  Scanner(std::string_view input, const RequestLimits& limits, Progress& progress)
      : input_(input), limits_(limits), progress_(progress) {}

  // Adds the request's arguments to `batch` and returns its size, if it is all there.
  [[gnu::noinline]] std::optional<std::size_t> scan(RequestBatch& batch) {
    if (input_.front() != '*') return scan_inline(batch);
    if (!scan_array(nullptr)) return std::nullopt;
    progress_ = {};
    scan_array(&batch.args_);
    return progress_.checked;
  }

 private:
  std::optional<std::size_t> scan_inline(RequestBatch& batch) {
    const auto end = find_line_end('\n', "too big inline request");
    if (!end) return std::nullopt;
    auto args = split_args(input_.substr(0, *end));
    if (!args) throw ProtocolError("unbalanced quotes in request");
    const auto& kept = batch.inline_args_.emplace_front(std::move(*args));
    batch.args_.insert(batch.args_.end(), kept.begin(), kept.end());
    return *end + 1;
  }

  bool scan_array(std::vector<std::string_view>* args) {
    progress_.declared = 0;
    if (progress_.checked == 0) {
      const auto line = header_line("too big mbulk count string");
      if (!line) return false;
      progress_.args_left = arg_count(*line);
      progress_.checked = line->size() + 2;
    }
    for (; progress_.args_left > 0; --progress_.args_left) {
      const auto line = header_line("too big bulk count string");
      if (!line) return false;
      const std::size_t length = bulk_length(*line);
      const std::size_t start = progress_.checked + line->size() + 2;
      if (length + 2 > input_.size() - start) {
        progress_.declared = start + length + 2;
        return false;
      }
      if (args != nullptr) args->push_back(input_.substr(start, length));
      progress_.checked = start + length + 2;
    }
    return true;
  }

  std::size_t arg_count(std::string_view line) const {
    const auto declared = parse_integer(line.substr(1));
    const auto count = static_cast<std::size_t>(std::max<std::int64_t>(declared.value_or(0), 0));
    if (!declared || count > limits_.max_args) throw ProtocolError("invalid multibulk length");
    if (!limits_.authenticated && count > kUnauthenticatedArgs) {
      throw ProtocolError("unauthenticated multibulk length");
    }
    return count;
  }

  std::size_t bulk_length(std::string_view line) const {
    const char type = input_[progress_.checked];
    if (type != '$') throw ProtocolError(std::string("expected '$', got '") + type + "'");
    const std::int64_t declared = parse_integer(line.substr(1)).value_or(-1);
    const auto length = static_cast<std::size_t>(declared);
    if (declared < 0 || length > limits_.max_bulk_length) {
      throw ProtocolError("invalid bulk length");
    }
    if (!limits_.authenticated && length > kUnauthenticatedBulkLength) {
      throw ProtocolError("unauthenticated bulk length");
    }
    return length;
  }

  std::optional<std::string_view> header_line(const char* too_long) {
    const auto end = find_line_end('\r', too_long);
    if (!end || *end + 1 == input_.size()) return std::nullopt;
    return input_.substr(progress_.checked, *end - progress_.checked);
  }

  std::optional<std::size_t> find_line_end(char terminator, const char* too_long) {
    const std::size_t from = std::max(progress_.checked, progress_.searched);
    const std::size_t end = std::min(input_.find(terminator, from), input_.size());
    if (end - progress_.checked > limits_.max_line_length) throw ProtocolError(too_long);
    progress_.searched = end;
    return end < input_.size() ? std::optional(end) : std::nullopt;
  }

  std::string_view input_;
  const RequestLimits& limits_;
  Progress& progress_;
};

void RequestBatch::clear() {
  constexpr std::size_t kArgsWorthKeeping = 4096;
  requests_.clear();
  args_.clear();
  inline_args_.clear();
  if (args_.capacity() > kArgsWorthKeeping) args_.shrink_to_fit();
}

void RequestParser::parse(std::string_view input, const RequestLimits& limits, RequestBatch& batch,
                          std::size_t most) {
  batch.clear();
  std::size_t max_args = limits.max_args;
  std::size_t max_length = limits.max_bulk_length;
  if (!limits.authenticated) {
    max_args = std::min(max_args, kUnauthenticatedArgs);
    max_length = std::min(max_length, kUnauthenticatedBulkLength);
  }

  const char* at = input.data();
  const char* const end = at + input.size();
  while (at != end && batch.size() < most) {
    const std::size_t first_arg = batch.args_.size();
    const bool resuming = progress_.searched > 0;
    const char* next =
        resuming ? nullptr : read_plain_array(at, end, max_args, max_length, batch.args_);
    if (next == nullptr) {
      // The slow path runs only for the first request of a batch, since an earlier command, such as
      // AUTH, may change the limits.
      if (!batch.empty()) return;
      batch.args_.clear();
      const auto size = Scanner(input, limits, progress_).scan(batch);
      if (!size) return;
      progress_ = {};
      next = at + *size;
    }
    at = next;
    batch.requests_.push_back({.first_arg = first_arg,
                               .arg_count = batch.args_.size() - first_arg,
                               .end = static_cast<std::size_t>(at - input.data())});
  }
}

}  // namespace inlay::detail
