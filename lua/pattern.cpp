#include "lua/pattern.hpp"

#include <algorithm>
#include <bit>

#include "lua/characters.hpp"
#include "lua/vm.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

constexpr std::size_t kMaxChoices = 10'000;
constexpr const char* kBadCapture = "invalid capture index";

// Whether `c` matches `%name`.
bool class_has(char name, char c) {
  const bool wanted = !within(name, 'A', 'Z');
  switch (detail::ascii_lower(name)) {
    case 'a': return is_letter(c) == wanted;
    case 'c': return (within(c, '\0', '\x1f') || c == '\x7f') == wanted;
    case 'd': return is_digit(c) == wanted;
    case 'l': return within(c, 'a', 'z') == wanted;
    case 'p': return (within(c, '!', '~') && !is_alphanumeric(c)) == wanted;
    case 's': return (c == ' ' || within(c, '\t', '\r')) == wanted;
    case 'u': return within(c, 'A', 'Z') == wanted;
    case 'w': return is_alphanumeric(c) == wanted;
    case 'x': return (is_digit(c) || within(detail::ascii_lower(c), 'a', 'f')) == wanted;
    case 'z': return (c == '\0') == wanted;
    default: return name == c;
  }
}

}  // namespace

Matcher::Matcher(lua_State* state, std::string_view subject, std::string_view pattern)
    : state_(state), vm_(Vm::of(state)), subject_(subject), pattern_(detail::up_to_nul(pattern)) {}

std::optional<std::size_t> Matcher::match_at(std::size_t start) {
  start_ = position_ = start;
  at_ = 0;
  open_captures_ = 0;
  capture_count_ = 0;
  vm_.scratch().choices.clear();
  while (true) {
    vm_.charge(state_);
    if (at_ == pattern_.size()) return position_;
    if (!step() && !backtrack()) return std::nullopt;
  }
}

std::size_t Matcher::skip_to_candidate(std::size_t start) const {
  const std::size_t item = pattern_at(0) == '(' ? 1 : 0;
  const char first = pattern_at(item);
  const char name = pattern_at(item + 1);
  if (first == '\0' || first == '(' || first == ')' || first == '$' || first == '.' ||
      (first == '%' && (name == 'b' || name == 'f' || is_digit(name)))) {
    return start;
  }
  const std::size_t item_end = end_of_item(item);
  const char quantifier = pattern_at(item_end);
  if (quantifier == '*' || quantifier == '-' || quantifier == '?') return start;
  if (item_end == item + 1) {
    const std::size_t found = std::min(subject_.find(first, start), subject_.size());
    vm_.charge(state_, (found - start) / 16);
    return found;
  }
  while (start < subject_.size() && !item_matches(item, item_end, start)) ++start;
  return start;
}

bool Matcher::step() {
  switch (pattern_[at_]) {
    case '(': open_capture(); return true;
    case ')': close_capture(); return true;
    case '%': return step_escape();
    case '$':
      if (at_ + 1 < pattern_.size()) return step_item();
      ++at_;
      return position_ == subject_.size();
    default: return step_item();
  }
}

bool Matcher::step_escape() {
  const char name = pattern_at(at_ + 1);
  if (name == 'b') return match_balanced();
  if (name == 'f') return match_frontier();
  return is_digit(name) ? match_capture(name - '1') : step_item();
}

bool Matcher::step_item() {
  const std::size_t item = at_;
  const std::size_t item_end = end_of_item(item);
  const char quantifier = pattern_at(item_end);
  const bool optional = quantifier == '*' || quantifier == '-' || quantifier == '?';
  if (!optional) {
    if (!item_matches(item, item_end, position_)) return false;
    ++position_;
    at_ = item_end;
    if (quantifier != '+') return true;
  }

  at_ = item_end + 1;
  if (!item_matches(item, item_end, position_)) return true;
  const std::size_t shortest = position_;
  if (quantifier != '-') ++position_;
  if (quantifier == '*' || quantifier == '+') {
    while (item_matches(item, item_end, position_)) ++position_;
  }
  std::vector<Choice>& choices = vm_.scratch().choices;
  if (choices.size() == kMaxChoices) fail(state_, "pattern too complex");
  choices.push_back({item, item_end, shortest, position_, open_captures_, capture_count_});
  return true;
}

// Patterns have no alternatives or repeated groups, so the captures that were closed before a
// choice cannot have changed since.
bool Matcher::backtrack() {
  std::vector<Choice>& choices = vm_.scratch().choices;
  for (; !choices.empty(); choices.pop_back()) {
    Choice& choice = choices.back();
    if (pattern_[choice.item_end] == '-') {
      if (!item_matches(choice.item, choice.item_end, choice.current)) continue;
      ++choice.current;
    } else {
      if (choice.current == choice.shortest) continue;
      --choice.current;
    }
    position_ = choice.current;
    at_ = choice.item_end + 1;
    open_captures_ = choice.open_captures;
    capture_count_ = choice.capture_count;
    return true;
  }
  return false;
}

void Matcher::open_capture() {
  if (capture_count_ == kMaxCaptures) fail(state_, "too many captures");
  const bool is_position = pattern_at(at_ + 1) == ')';
  if (!is_position) open_captures_ |= 1U << capture_count_;
  captures_[capture_count_++] = {position_, kPosition};
  at_ += is_position ? 2 : 1;
}

void Matcher::close_capture() {
  if (open_captures_ == 0) fail(state_, "invalid pattern capture");
  const auto innermost = std::bit_width(open_captures_) - 1;
  open_captures_ &= ~(1U << innermost);
  captures_[innermost].end = position_;
  ++at_;
}

bool Matcher::match_balanced() {
  if (at_ + 4 > pattern_.size()) fail(state_, "unbalanced pattern");
  const char opening = pattern_[at_ + 2];
  const char closing = pattern_[at_ + 3];
  at_ += 4;
  if (position_ == subject_.size() || subject_[position_] != opening) return false;
  std::size_t depth = 1;
  for (++position_; depth > 0 && position_ < subject_.size(); ++position_) {
    vm_.charge(state_);
    if (subject_[position_] == closing) {
      --depth;
    } else if (subject_[position_] == opening) {
      ++depth;
    }
  }
  return depth == 0;
}

bool Matcher::match_frontier() {
  const std::size_t set = at_ + 2;
  if (pattern_at(set) != '[') fail(state_, "missing '[' after '%%f' in pattern");
  at_ = end_of_item(set);
  const char before = position_ > 0 ? subject_[position_ - 1] : '\0';
  const char after = position_ < subject_.size() ? subject_[position_] : '\0';
  return !set_has(set, at_, before) && set_has(set, at_, after);
}

bool Matcher::match_capture(int index) {
  if (index < 0 || index >= capture_count_ || is_open(index)) fail(state_, kBadCapture);
  const auto [start, end] = captures_[index];
  if (end == kPosition) return false;
  vm_.charge(state_, (end - start) / 16);
  if (!subject_.substr(position_).starts_with(subject_.substr(start, end - start))) return false;
  position_ += end - start;
  at_ += 2;
  return true;
}

std::size_t Matcher::end_of_item(std::size_t item) const {
  if (pattern_[item] == '%') {
    if (item + 1 == pattern_.size()) fail(state_, "malformed pattern (ends with '%%')");
    return item + 2;
  }
  if (pattern_[item] != '[') return item + 1;

  // A set's first character is a member even if it is a `]`.
  std::size_t at = item + (pattern_at(item + 1) == '^' ? 2 : 1);
  do {
    if (at >= pattern_.size()) fail(state_, "malformed pattern (missing ']')");
    at += pattern_[at] == '%' ? 2 : 1;
  } while (pattern_at(at) != ']');
  return at + 1;
}

bool Matcher::item_matches(std::size_t item, std::size_t item_end, std::size_t position) const {
  vm_.charge(state_, item_end - item);
  if (position == subject_.size()) return false;
  const char c = subject_[position];
  switch (pattern_[item]) {
    case '.': return true;
    case '%': return class_has(pattern_[item + 1], c);
    case '[': return set_has(item, item_end, c);
    default: return pattern_[item] == c;
  }
}

bool Matcher::set_has(std::size_t item, std::size_t item_end, char c) const {
  const bool negated = pattern_[item + 1] == '^';
  const std::size_t bracket = item_end - 1;
  for (std::size_t at = item + (negated ? 2 : 1); at < bracket;) {
    const bool is_class = pattern_[at] == '%';
    const bool is_range = !is_class && pattern_[at + 1] == '-' && at + 2 < bracket;
    const bool found = is_class   ? class_has(pattern_[at + 1], c)
                       : is_range ? within(c, pattern_[at], pattern_[at + 2])
                                  : pattern_[at] == c;
    if (found) return !negated;
    at += is_class ? 2 : is_range ? 3 : 1;
  }
  return negated;
}

void Matcher::push_capture(int index) const {
  if (index >= capture_count_) {
    if (index != 0) fail(state_, kBadCapture);
    return push(state_, subject_.substr(start_, position_ - start_));
  }
  if (is_open(index)) fail(state_, "unfinished capture");
  const auto [start, end] = captures_[index];
  if (end == kPosition) return lua_pushinteger(state_, static_cast<lua_Integer>(start + 1));
  push(state_, subject_.substr(start, end - start));
}

int Matcher::push_captures() const {
  const int count = capture_count_ == 0 ? 1 : capture_count_;
  luaL_checkstack(state_, count, "too many captures");
  for (int i = 0; i < count; ++i) push_capture(i);
  return count;
}

}  // namespace inlay::lua
