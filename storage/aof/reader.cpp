#include "storage/aof/reader.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

namespace inlay::detail {
namespace {

constexpr std::size_t kReadSize = 256 << 10;
constexpr std::size_t kMaxLengthDigits = 18;

enum class Parse : std::uint8_t { whole, unfinished, malformed };

// Splits the unit at the front of some bytes into commands.
class UnitParser {
 public:
  Parse parse(std::string_view bytes) {
    bytes_ = bytes;
    at_ = 0;
    args_.clear();
    command_ends_.clear();
    bool in_transaction = false;
    do {
      const std::size_t first = args_.size();
      if (const Parse result = record(); result != Parse::whole) return result;
      if (args_.size() == first) continue;
      const std::string_view marker = in_transaction ? "EXEC" : "MULTI";
      if (args_.size() == first + 1 && is_keyword(args_[first], marker)) {
        in_transaction = !in_transaction;
        args_.pop_back();
      } else if (is_keyword(args_[first], "MULTI") || is_keyword(args_[first], "EXEC")) {
        return malformed("MULTI and EXEC do not pair up");
      } else {
        command_ends_.push_back(args_.size());
      }
    } while (in_transaction);
    return Parse::whole;
  }

  // Whether `bytes` are exactly one command, MULTI and EXEC included.
  bool is_one_command(std::string_view bytes) {
    bytes_ = bytes;
    at_ = 0;
    args_.clear();
    return record() == Parse::whole && at_ == bytes.size();
  }

  void visit_commands(const AofVisitor& visit, std::uint64_t offset) const {
    std::size_t first = 0;
    for (const std::size_t end : command_ends_) {
      visit(Args(args_).subspan(first, end - first), offset);
      first = end;
    }
  }

  // How far parsing got: to the unit's end, or to the start of the part that is not whole.
  std::size_t position() const { return at_; }
  const char* problem() const { return problem_; }

 private:
  Parse record() {
    if (at_ < bytes_.size() && bytes_[at_] == '#') return annotation();
    std::uint64_t count = 0;
    Parse result = length('*', count);
    if (result == Parse::whole && count == 0) return malformed("a command has no name");
    for (; result == Parse::whole && count > 0; --count) result = arg();
    return result;
  }

  Parse annotation() {
    const std::size_t end = bytes_.find('\n', at_);
    if (end == std::string_view::npos) return Parse::unfinished;
    at_ = end + 1;
    return Parse::whole;
  }

  Parse arg() {
    std::uint64_t size = 0;
    if (const Parse result = length('$', size); result != Parse::whole) return result;
    if (bytes_.size() - at_ < size) return Parse::unfinished;
    args_.push_back(bytes_.substr(at_, size));
    at_ += size;
    return line_end();
  }

  Parse length(char marker, std::uint64_t& value) {
    if (at_ == bytes_.size()) return Parse::unfinished;
    if (bytes_[at_] != marker) {
      return malformed(marker == '*' ? "expected a command" : "expected an argument");
    }
    const std::size_t first = ++at_;
    for (; at_ < bytes_.size() && bytes_[at_] >= '0' && bytes_[at_] <= '9'; ++at_) {
      if (at_ - first == kMaxLengthDigits) return malformed("a length is too large");
      value = value * 10 + (bytes_[at_] - '0');
    }
    if (at_ == first && at_ < bytes_.size()) return malformed("expected a length");
    return line_end();
  }

  Parse line_end() {
    for (const char expected : {'\r', '\n'}) {
      if (at_ == bytes_.size()) return Parse::unfinished;
      if (bytes_[at_] != expected) return malformed("expected a line end");
      ++at_;
    }
    return Parse::whole;
  }

  Parse malformed(const char* problem) {
    problem_ = problem;
    return Parse::malformed;
  }

  std::string_view bytes_;
  std::size_t at_ = 0;
  std::vector<std::string_view> args_;
  std::vector<std::size_t> command_ends_;
  const char* problem_ = "";
};

// Every record ends with a line feed, so zeros at the end of a file are never part of a whole one.
std::uint64_t end_before_zeros(File& file, std::uint64_t start) {
  std::string block;
  for (std::uint64_t end = file.size(); end > start;) {
    block.resize(std::min<std::uint64_t>(end - start, 4096));
    end -= block.size();
    file.read(end, block);
    const std::size_t last = block.find_last_not_of('\0');
    if (last != std::string::npos) return end + last + 1;
  }
  return start;
}

// A damaged length that points past the file's end looks like a torn tail, and cutting there would
// drop every later command. What gives it away is that the supposed argument ends with a command.
bool ends_with_a_command(std::string_view argument) {
  constexpr int kMaxTries = 64;
  UnitParser parser;
  std::string_view unsearched = argument;
  for (int tries = 0; tries < kMaxTries; ++tries) {
    const std::size_t found = unsearched.rfind("\n*");
    if (found == std::string_view::npos) break;
    if (parser.is_one_command(argument.substr(found + 1))) return true;
    unsearched = unsearched.substr(0, found);
  }
  return false;
}

}  // namespace

std::uint64_t read_aof(File& file, std::uint64_t start, const AofVisitor& visit) {
  const std::uint64_t end = end_before_zeros(file, start);
  UnitParser parser;
  std::string buffer;
  std::string_view unparsed;
  std::uint64_t offset = start;
  for (;;) {
    const Parse result = parser.parse(unparsed);
    if (result == Parse::malformed) throw AofDamage(offset, parser.problem());
    if (result == Parse::whole) {
      parser.visit_commands(visit, offset);
      unparsed.remove_prefix(parser.position());
      offset += parser.position();
      continue;
    }
    if (offset + unparsed.size() == end) break;
    // Doubling keeps the repeated parsing of a large unit linear.
    buffer.resize(std::min<std::uint64_t>(end - offset, std::max(kReadSize, 2 * unparsed.size())));
    if (file.read(offset, buffer) < buffer.size()) throw AofDamage(offset, "the file has shrunk");
    unparsed = buffer;
  }
  if (ends_with_a_command(unparsed.substr(parser.position()))) {
    throw AofDamage(offset, "a length runs over later commands");
  }
  return offset;
}

}  // namespace inlay::detail
