// From a regular expression's pattern to its program.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "storage/types/json/regex.hpp"
#include "storage/types/json/utf8.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMostInstructions = 32768;
constexpr std::size_t kMostGroupDepth = 16;
constexpr char32_t kLastCharacter = 0x10ffff;

constexpr CharacterRange kDigits[] = {{'0', '9'}};
constexpr CharacterRange kBlanks[] = {{'\t', '\r'}, {' ', ' '}, {0x85, 0x85}, {0xa0, 0xa0}};

struct InvalidPattern {};

[[noreturn]] void refuse_pattern(std::string_view what) {
  throw JsonError(fmt::format("ERR Inlay's regular expressions do not support {}", what));
}

}  // namespace

class RegexCompiler {
 public:
  RegexCompiler(std::string_view pattern, WorkLimit& work) : rest_(pattern), work_(work) {}

  Regex compile() {
    work_.spend(rest_.size());
    regex_.program_ = alternatives({}, 0);
    if (!rest_.empty()) throw InvalidPattern();
    return std::move(regex_);
  }

 private:
  using Op = RegexOp;
  using Program = RegexProgram;
  using Ranges = std::vector<CharacterRange>;

  struct Modes {
    bool ignores_case = false;
    bool is_multiline = false;
    bool dot_takes_newline = false;
  };

  bool accept(std::string_view token) {
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  char32_t take() {
    if (rest_.empty()) throw InvalidPattern();
    return take_character(rest_);
  }
  std::optional<std::uint32_t> number(int base = 10, std::size_t most_digits = SIZE_MAX) {
    const std::string_view digits = rest_.substr(0, most_digits);
    std::uint32_t value = UINT32_MAX;
    const char* stop =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
    rest_.remove_prefix(stop - digits.data());
    return stop != digits.data() ? std::optional(value) : std::nullopt;
  }
  void append(Program& program, const Program& more) {
    if (program.size() + more.size() > kMostInstructions) refuse_pattern("a pattern so large");
    work_.spend(1 + more.size());
    program.insert(program.end(), more.begin(), more.end());
  }

  // Up to a closing parenthesis or the end.
  Program alternatives(Modes modes, std::size_t depth) {
    if (depth > kMostGroupDepth) refuse_pattern("groups nested so deeply");
    Program program;
    std::vector<std::ptrdiff_t> exits;
    Program last = sequence(modes, depth);
    for (; accept("|"); last = sequence(modes, depth)) {
      program.push_back({Op::fork, std::ssize(last) + 2});
      append(program, last);
      exits.push_back(std::ssize(program));
      program.push_back({Op::jump});
    }
    append(program, last);
    for (const std::ptrdiff_t at : exits) program[at].argument = std::ssize(program) - at;
    return program;
  }

  Program sequence(Modes& modes, std::size_t depth) {
    Program program;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      Program part = accept("(") ? group(modes, depth) : atom(modes);
      while (repeat(part)) accept("?");  // Being lazy does not change whether it matches.
      append(program, part);
    }
    return program;
  }

  // "(?i)" is no group, and changes the modes around it.
  Program group(Modes& outer, std::size_t depth) {
    Modes modes = outer;
    if (accept("?P<") || accept("?<")) {
      if (rest_.starts_with('=') || rest_.starts_with('!')) throw InvalidPattern();
      while (take() != '>') {
      }
    } else if (accept("?")) {
      read_modes(modes);
      if (accept(")")) {
        outer = modes;
        return {};
      }
      accept(":");
    }
    Program inner = alternatives(modes, depth + 1);
    if (!accept(")")) throw InvalidPattern();
    return inner;
  }

  void read_modes(Modes& modes) {
    for (bool on = true; !rest_.starts_with(':') && !rest_.starts_with(')');) {
      switch (take()) {
        case '-': on = false; break;
        case 'i': modes.ignores_case = on; break;
        case 'm': modes.is_multiline = on; break;
        case 's': modes.dot_takes_newline = on; break;
        case 'u':
        case 'U': break;
        case 'x':
        case 'R': refuse_pattern("the flags x and R");
        default: throw InvalidPattern();
      }
    }
  }

  // Applies the repetition that comes next, if one does.
  bool repeat(Program& part) {
    std::uint32_t least = 0;
    std::optional<std::uint32_t> most;
    if (accept("+")) {
      least = 1;
    } else if (accept("?")) {
      most = 1;
    } else if (accept("{")) {
      const std::optional<std::uint32_t> first = number();
      most = accept(",") ? number() : first;
      if (!first || !accept("}") || (most && *most < *first)) throw InvalidPattern();
      least = *first;
    } else if (!accept("*")) {
      return false;
    }
    if (part.empty()) return true;

    Program all;
    for (std::uint32_t i = 0; i < least; ++i) append(all, part);
    const std::ptrdiff_t size = std::ssize(part);
    if (!most && least > 0) all.push_back({Op::fork, -size});
    for (std::uint32_t i = least; i < most.value_or(1); ++i) {
      all.push_back({Op::fork, size + (most ? 1 : 2)});
      append(all, part);
      if (!most) all.push_back({Op::jump, -size - 1});
    }
    part = std::move(all);
    return true;
  }

  Program atom(const Modes& modes) {
    if (accept("^")) return {{modes.is_multiline ? Op::line_start : Op::text_start}};
    if (accept("$")) return {{modes.is_multiline ? Op::line_end : Op::text_end}};
    if (accept("\\A")) return {{Op::text_start}};
    if (accept("\\z")) return {{Op::text_end}};
    if (accept("\\b")) return {{Op::word_edge}};
    if (accept("\\B")) return {{Op::no_word_edge}};
    if (std::string_view("*+?{").find(rest_[0]) != std::string_view::npos) throw InvalidPattern();

    Regex::CharacterSet set{.ignores_case = modes.ignores_case};
    if (accept(".")) {
      set.is_negated = true;
      if (!modes.dot_takes_newline) set.ranges.emplace_back('\n', '\n');
    } else if (accept("[")) {
      set.is_negated = accept("^");
      do {
        add_class_member(set.ranges);
      } while (!accept("]"));
    } else if (!add_named_class(set.ranges)) {
      const char32_t only = character();
      set.ranges.emplace_back(only, only);
    }
    regex_.sets_.push_back(std::move(set));
    return {{Op::consume, std::ssize(regex_.sets_) - 1}};
  }

  void add_class_member(Ranges& ranges) {
    if (accept("[") || accept("&&") || accept("--") || accept("~~")) {
      refuse_pattern("classes inside classes");
    }
    if (add_named_class(ranges)) return;
    const char32_t first = character();
    const char32_t last = !rest_.starts_with("-]") && accept("-") ? character() : first;
    if (last < first) throw InvalidPattern();
    ranges.emplace_back(first, last);
  }

  bool add_named_class(Ranges& ranges) {
    struct Named {
      std::string_view members;
      std::string_view others;
      std::span<const CharacterRange> ranges;
    };
    constexpr Named kNamed[] = {
        {"\\d", "\\D", kDigits}, {"\\s", "\\S", kBlanks}, {"\\w", "\\W", kWordCharacters}};
    for (const Named& named : kNamed) {
      if (accept(named.members)) {
        ranges.insert(ranges.end(), named.ranges.begin(), named.ranges.end());
        return true;
      }
      if (!accept(named.others)) continue;
      char32_t next = 0;
      for (const auto& [first, last] : named.ranges) {
        ranges.emplace_back(std::exchange(next, last + 1), first - 1);
      }
      ranges.emplace_back(next, kLastCharacter);
      return true;
    }
    return false;
  }

  char32_t character() {
    constexpr std::u32string_view kLetters = U"afnrtv";
    constexpr std::u32string_view kControls = U"\a\f\n\r\t\v";
    if (!accept("\\")) return take();
    const char32_t escaped = take();
    if (const std::size_t at = kLetters.find(escaped); at != kLetters.npos) return kControls[at];
    if (escaped == 'p' || escaped == 'P') refuse_pattern("Unicode properties");
    if (escaped == '<' || escaped == '>') refuse_pattern("\\< and \\>");
    if (escaped == 'x' || escaped == 'u' || escaped == 'U') {
      const bool has_braces = accept("{");
      const auto code = number(16, has_braces || escaped == 'U' ? 8 : escaped == 'u' ? 4 : 2);
      if (!code || *code > kLastCharacter || (has_braces && !accept("}"))) throw InvalidPattern();
      return *code;
    }
    const bool is_letter = (escaped | 0x20) >= 'a' && (escaped | 0x20) <= 'z';
    if (is_letter || (escaped >= '0' && escaped <= '9') || escaped > '~') throw InvalidPattern();
    return escaped;
  }

  std::string_view rest_;
  WorkLimit& work_;
  Regex regex_;
};

std::optional<Regex> Regex::compile(std::string_view pattern, WorkLimit& work) {
  if (pattern.size() > kMostInstructions) refuse_pattern("a pattern so large");
  try {
    return RegexCompiler(pattern, work).compile();
  } catch (const InvalidPattern&) {
    return std::nullopt;
  }
}

}  // namespace inlay::detail
