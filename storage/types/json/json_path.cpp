#include "storage/types/json/json_path.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "storage/types/json/json_parser.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

bool ends_name(char c) {
  return static_cast<unsigned char>(c) <= ' ' ||
         std::string_view(".[](),*'\"=<>!&|?").find(c) != std::string_view::npos;
}

// The longer spelling comes first where one starts with another.
constexpr std::pair<std::string_view, PathCondition::Kind> kOperators[] = {
    {"==", PathCondition::Kind::equal},         {"!=", PathCondition::Kind::not_equal},
    {"<=", PathCondition::Kind::less_or_equal}, {">=", PathCondition::Kind::greater_or_equal},
    {"<", PathCondition::Kind::less},           {">", PathCondition::Kind::greater},
    {"=~", PathCondition::Kind::matches},
};

class PathParser {
 public:
  PathParser(std::string_view text, Heap& heap) : text_(text), rest_(text), heap_(heap) {}

  std::vector<PathSegment> whole(bool is_legacy) {
    std::vector<PathSegment> path;
    if (!is_legacy) {
      accept("$");
    } else if (rest_ == ".") {
      return path;
    } else if (!rest_.starts_with('.') && !rest_.starts_with('[')) {
      path.emplace_back().selectors.push_back(after_dot());
    }
    add_segments(path);
    skip_spaces();
    if (!rest_.empty()) expected("'.', '[' or the end of the path");
    return path;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    throw JsonError(fmt::format("Error occurred on position {}, expected {}",
                                text_.size() - rest_.size() + 1, what));
  }
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
  }
  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  bool accept_after_spaces(std::string_view token) {
    skip_spaces();
    return accept(token);
  }
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  void add_segments(std::vector<PathSegment>& path) {
    while (rest_.starts_with('.') || rest_.starts_with('[')) {
      PathSegment& segment = path.emplace_back();
      segment.is_recursive = accept("..");
      if (!segment.is_recursive) accept(".");
      if (!accept("[")) {
        segment.selectors.push_back(after_dot());
        continue;
      }
      do {
        segment.selectors.push_back(in_brackets());
      } while (accept_after_spaces(","));
      if (!accept("]")) expected("',' or ']'");
    }
  }

  PathSelector after_dot() {
    if (accept("*")) return {.kind = PathSelector::Kind::all};
    const std::string_view name = take(std::ranges::find_if(rest_, ends_name) - rest_.begin());
    if (name.empty()) expected("a name, '*' or '['");
    return {.kind = PathSelector::Kind::name, .name = std::string(name)};
  }

  PathSelector in_brackets() {
    if (accept_after_spaces("*")) return {.kind = PathSelector::Kind::all};
    if (at_quote()) return {.kind = PathSelector::Kind::name, .name = quoted()};
    if (accept("?")) {
      return {.kind = PathSelector::Kind::filter,
              .filter = std::make_unique<PathCondition>(condition())};
    }
    const std::optional<std::int64_t> first = integer();
    if (!accept_after_spaces(":")) {
      if (!first) expected("a quoted name, an index, a slice, '*' or '?'");
      return {.kind = PathSelector::Kind::index, .index = *first};
    }
    PathSelector slice{.kind = PathSelector::Kind::slice, .index = first.value_or(0)};
    slice.end = integer().value_or(slice.end);
    if (accept_after_spaces(":")) slice.step = integer().value_or(1);
    if (slice.step <= 0) expected("a step above zero");
    return slice;
  }

  // One that is too large is as far out of every array as the largest.
  std::optional<std::int64_t> integer() {
    skip_spaces();
    std::int64_t value = rest_.starts_with('-') ? -INT64_MAX : INT64_MAX;
    const char* stop = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    return take(stop - rest_.data()).empty() ? std::nullopt : std::optional(value);
  }

  // JSON's escapes, and \' too. Any other backslash stays, as a regular expression needs.
  std::string quoted() {
    const char quote = take(1).front();
    std::string text;
    while (!accept({&quote, 1})) {
      if (rest_.empty()) expected("a closing quote");
      if (accept("\\'")) {
        text += '\'';
      } else if (const std::size_t size = json_escape_size(); size > 0) {
        text += decode_escapes(size);
      } else {
        text += take(1);
      }
    }
    return text;
  }

  // A run of \u escapes counts as one, since two of them may be one character.
  std::size_t json_escape_size() const {
    constexpr std::size_t kUnicodeSize = 6;
    std::size_t size = 0;
    while (size + kUnicodeSize <= rest_.size() && rest_.substr(size).starts_with("\\u") &&
           rest_[size + 2] != '{') {
      size += kUnicodeSize;
    }
    if (size > 0 || rest_.size() < 2 || rest_[0] != '\\') return size;
    return std::string_view("\"\\/bfnrt").find(rest_[1]) != std::string_view::npos ? 2 : 0;
  }

  std::string decode_escapes(std::size_t size) {
    try {
      const auto text = parse_json(fmt::format("\"{}\"", rest_.substr(0, size)), heap_, SIZE_MAX);
      take(size);
      return std::string(text->root().string());
    } catch (const JsonError&) {
      expected("a valid escape");
    }
  }

  PathCondition condition() {
    if (++depth_ > kMaxJsonPathDepth) {
      throw JsonError(fmt::format("ERR the path nests more than {} filters and parentheses",
                                  kMaxJsonPathDepth));
    }
    PathCondition any{.kind = PathCondition::Kind::any_of};
    do {
      any.parts.push_back({.kind = PathCondition::Kind::all_of});
      do {
        any.parts.back().parts.push_back(comparison());
      } while (accept_after_spaces("&&"));
    } while (accept("||"));
    --depth_;
    return any;
  }

  PathCondition comparison() {
    if (accept_after_spaces("(")) {
      PathCondition inner = condition();
      if (!accept(")")) expected("an operator or ')'");
      return inner;
    }
    PathCondition test{.left = operand()};
    for (const auto& [spelling, kind] : kOperators) {
      if (!accept_after_spaces(spelling)) continue;
      test.kind = kind;
      test.right = operand();
      break;
    }
    return test;
  }

  PathOperand operand() {
    PathOperand result{.is_from_root = accept_after_spaces("$")};
    if (result.is_from_root || accept("@")) {
      add_segments(result.segments);
    } else {
      result.literal = make_collection<JsonDocument>(heap_);
      result.literal->root() = literal(result.literal->memory());
    }
    return result;
  }

  JsonValue literal(JsonHeap& memory) {
    if (at_quote()) return {memory, quoted()};
    if (accept("null")) return JsonValue();
    if (accept("true")) return JsonValue(true);
    if (accept("false")) return JsonValue(false);
    const std::size_t size = rest_.find_first_not_of("0123456789+-.eE");
    const std::optional<JsonValue> number = parse_json_number(rest_.substr(0, size));
    if (!number) expected("'@', '$', '(', a string, a number, true, false or null");
    take(size);
    return *number;
  }

  std::string_view text_;
  std::string_view rest_;
  Heap& heap_;
  std::size_t depth_ = 0;
};

}  // namespace

JsonPath::JsonPath(std::string_view text, Heap& heap)
    : is_legacy(text != "$" && !text.starts_with("$.") && !text.starts_with("$[")) {
  if (text.size() > kMaxJsonPathSize) {
    throw JsonError(fmt::format("ERR the path is longer than {} bytes", kMaxJsonPathSize));
  }
  segments = PathParser(text, heap).whole(is_legacy);
}

}  // namespace inlay::detail
