// Turns a regular expression into steps. Jumps are relative, so a part can be moved or repeated.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include "server/commands/array/regex.hpp"
#include "server/core/errors.hpp"

namespace inlay::detail {
namespace {

using ByteSet = std::bitset<256>;

[[noreturn]] void fail_regex(std::string_view cause) {
  fail(fmt::format("ERR invalid regular expression: {}", cause));
}

ByteSet set_of(char byte) { return ByteSet().set(static_cast<unsigned char>(byte)); }

// `ends` has the first and the last byte of each range.
ByteSet byte_ranges(std::string_view ends) {
  ByteSet set;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const int last = static_cast<unsigned char>(ends[i + 1]);
    for (int byte = static_cast<unsigned char>(ends[i]); byte <= last; ++byte) set.set(byte);
  }
  return set;
}

ByteSet named_class(std::string_view name) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {"alnum", "09AZaz"},   {"alpha", "AZaz"},   {"blank", "\t\t  "}, {"cntrl", "\0\37\177\177"sv},
      {"digit", "09"},       {"graph", "!~"},     {"lower", "az"},     {"print", " ~"},
      {"punct", "!/:@[`{~"}, {"space", "\t\r  "}, {"upper", "AZ"},     {"xdigit", "09AFaf"}};
  for (const auto& [known, ends] : kClasses) {
    if (known == name) return byte_ranges(ends);
  }
  fail_regex("Unknown character class name");
}

class ByteRegexCompiler {
 public:
  ByteRegexCompiler(std::string_view pattern, LetterCase letter_case, std::size_t max_steps)
      : rest_(pattern), max_steps_(max_steps), flags_{letter_case == LetterCase::ignore} {}

  ByteRegex::Program compile() {
    groups_.emplace_back();
    while (!rest_.empty()) read_token();
    if (groups_.size() > 1) fail_regex("Missing ')'");
    close_group();
    if (highest_reference_ > captures_) fail_regex("Invalid back reference");
    if (highest_reference_ >= 0) fail("ERR regular expression backreferences are not supported");
    return std::move(program_);
  }

 private:
  using Op = RegexOp;
  static constexpr int kMaxRepeats = 255;

  struct Flags {
    bool ignores_case = false;
    bool stops_at_newline = false;
  };
  struct OpenGroup {
    std::int32_t start = 0;
    std::int32_t branch_start = 0;
    Flags outer_flags;
    std::vector<std::int32_t> exits;  // The jumps at the ends of the branches so far.
  };

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  char take(std::string_view error) {
    if (rest_.empty()) fail_regex(error);
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }
  // A number too large for an int is read as the largest.
  std::optional<int> accept_number(int base, std::size_t max_digits = SIZE_MAX) {
    const std::string_view digits = rest_.substr(0, max_digits);
    std::uint32_t value = INT32_MAX;
    const char* end =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
    if (end == digits.data()) return std::nullopt;
    rest_.remove_prefix(end - digits.data());
    return std::min<std::uint32_t>(value, INT32_MAX);
  }

  std::int32_t here() const { return static_cast<std::int32_t>(program_.steps.size()); }
  void add(RegexStep step) {
    if (program_.steps.size() >= max_steps_) {
      fail(fmt::format("ERR regular expression is too large, maximum is {} steps",
                       ByteRegex::kMaxSteps));
    }
    program_.steps.push_back(step);
  }
  void add_set(ByteSet set, bool negated = false) {
    for (int lower = 'a'; flags_.ignores_case && lower <= 'z'; ++lower) {
      const int upper = lower - 'a' + 'A';
      set[lower] = set[upper] = set[lower] || set[upper];
    }
    if (negated && flags_.stops_at_newline) set.set('\n');
    add({Op::consume, static_cast<std::int32_t>(program_.sets.size())});
    program_.sets.push_back(negated ? ~set : set);
  }
  void add_byte(char byte) { add_set(set_of(byte)); }

  void read_token() {
    const std::int32_t repeatable = std::exchange(atom_start_, here());
    switch (const char c = take({})) {
      case '*': return repeat(repeatable, 0, std::nullopt);
      case '+': return repeat(repeatable, 1, std::nullopt);
      case '?': return repeat(repeatable, 0, 1);
      case '{': return read_counted_repeat(repeatable);
      case '|': return next_branch();
      case '(': return open_group();
      case ')': return groups_.size() > 1 ? close_group() : add_byte(c);
      case '[': return read_brackets();
      case '\\': return read_escape();
      case '.': return add_set({}, true);
      case '^': return add({Op::text_start});
      case '$': return add({Op::text_end});
      default: return add_byte(c);
    }
  }

  // Whether a repeat is lazy makes no difference to whether there is a match.
  void repeat(std::int32_t start, int least, std::optional<int> most) {
    if (!accept("?") && (accept("*") || accept("+")))
      fail_regex("Invalid use of repetition operators");
    const std::vector<RegexStep> atom(program_.steps.begin() + start, program_.steps.end());
    const std::int32_t size = here() - start;
    program_.steps.resize(start);
    for (int i = 0; i < most.value_or(std::max(least, 1)); ++i) {
      if (i >= least) add({Op::fork, size + 1});
      for (const RegexStep step : atom) add(step);
    }
    if (!most) add({Op::fork, -size});
    atom_start_ = start;
  }

  void read_counted_repeat(std::int32_t start) {
    const std::optional<int> least = accept_number(10);
    const bool is_range = accept(",");
    const std::optional<int> most = is_range ? accept_number(10) : least;
    if (least && most && *least > *most) fail_regex("Invalid contents of {}");
    if (std::max(least, most) > kMaxRepeats) fail_regex("Maximum repetition in {} larger than 255");
    if (take("Missing '}'") != '}' || (!least && !is_range)) fail_regex("Invalid contents of {}");
    repeat(start, least.value_or(0), most);
  }

  void open_group() {
    const Flags outer = flags_;
    if (!accept("?")) {
      ++captures_;
    } else if (!read_flags()) {
      return;
    }
    groups_.push_back({here(), here(), outer, {}});
  }

  // After "(?". True if a group follows; otherwise they hold for the rest of the present one.
  bool read_flags() {
    for (bool on = true;;) {
      switch (take("Invalid regexp")) {
        case 'i': flags_.ignores_case = on; break;
        case 'n': flags_.stops_at_newline = on; break;
        case '-': on = false; break;
        // These two only choose among matches.
        case 'r':
        case 'U': break;
        case ':': return true;
        case '#':
          while (take("Invalid regexp") != ')') {
          }
          return false;
        case ')': return false;
        default: fail_regex("Invalid regexp");
      }
    }
  }

  void next_branch() {
    OpenGroup& group = groups_.back();
    add({Op::jump});
    add({Op::fork, here() - group.branch_start + 1});
    auto& steps = program_.steps;
    std::rotate(steps.begin() + group.branch_start, steps.end() - 1, steps.end());
    group.exits.push_back(here() - 1);
    atom_start_ = group.branch_start = here();
  }

  void close_group() {
    const OpenGroup& group = groups_.back();
    for (const std::int32_t exit : group.exits) program_.steps[exit].argument = here() - exit;
    atom_start_ = group.start;
    flags_ = group.outer_flags;
    groups_.pop_back();
  }

  void read_brackets() {
    const bool negated = accept("^");
    ByteSet set;
    for (bool is_first = true; is_first || !accept("]"); is_first = false) {
      if (rest_.size() > 2 && rest_[1] == '-' && rest_[2] != ']') {
        const ByteSet range = byte_ranges(std::string{rest_[0], rest_[2]});
        if (range.none()) fail_regex("Invalid character range");
        set |= range;
        rest_.remove_prefix(3);
      } else if (accept("[.") || accept("[=")) {
        fail_regex("Unknown collating element");
      } else if (accept("[:")) {
        const std::string_view name = rest_.substr(0, rest_.find(":]"));
        set |= named_class(name);
        if (!accept(name) || !accept(":]")) fail_regex("Unknown character class name");
      } else {
        const char c = take("Missing ']'");
        if (c == '-' && !is_first && !rest_.empty() && rest_[0] != ']') {
          fail_regex("Invalid character range");
        }
        set |= set_of(c);
      }
    }
    add_set(set, negated);
  }

  void read_escape() {
    constexpr std::string_view kLetters = "tnrfae";
    constexpr std::string_view kControls = "\t\n\r\f\a\33";
    switch (const char c = take("Trailing backslash")) {
      case 'd':
      case 'D': return add_set(named_class("digit"), c == 'D');
      case 's':
      case 'S': return add_set(named_class("space"), c == 'S');
      case 'w':
      case 'W': return add_set(named_class("alnum").set('_'), c == 'W');
      case 'b': return add({Op::word_edge});
      case 'B': return add({Op::no_word_edge});
      case '<': return add({Op::word_start});
      case '>': return add({Op::word_end});
      case 'x': return read_hex_byte();
      case 'Q': return read_quoted();
      default:
        if (c >= '0' && c <= '9') highest_reference_ = std::max(highest_reference_, c - '0');
        const std::size_t control = kLetters.find(c);
        return add_byte(control != std::string_view::npos ? kControls[control] : c);
    }
  }

  // A value above 255 matches nothing.
  void read_hex_byte() {
    const bool has_braces = accept("{");
    const int value = accept_number(16, has_braces ? SIZE_MAX : 2).value_or(0);
    if (has_braces && !accept("}")) fail_regex("Missing '}'");
    value > UINT8_MAX ? add_set({}) : add_byte(static_cast<char>(value));
  }

  void read_quoted() {
    while (!rest_.empty() && !accept("\\E")) {
      atom_start_ = here();
      add_byte(take({}));
    }
  }

  std::string_view rest_;
  std::size_t max_steps_;
  Flags flags_;
  ByteRegex::Program program_;
  std::vector<OpenGroup> groups_;
  std::int32_t atom_start_ = 0;  // The steps from here on are what a repeat would apply to.
  int captures_ = 0;
  int highest_reference_ = -1;
};

}  // namespace

ByteRegex::ByteRegex(std::string_view pattern, LetterCase letter_case, std::size_t& steps_left) {
  constexpr std::size_t kMaxPatternSize = 2048;
  if (pattern.empty()) fail("ERR regular expression is empty");
  if (pattern.size() > kMaxPatternSize) {
    fail(fmt::format("ERR regular expression is too long, maximum is {} bytes", kMaxPatternSize));
  }
  program_ = ByteRegexCompiler(pattern, letter_case, steps_left).compile();
  steps_left -= program_.steps.size();
}

}  // namespace inlay::detail
