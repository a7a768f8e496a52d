#include "storage/types/json/json_query.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "storage/types/json/regex.hpp"

namespace inlay::detail {
namespace {

// Of names and strings that are compared.

// Only a filter inside a filter recurses, so the stack does not grow with the document's depth.
class JsonQuery {
 public:
  JsonQuery(const JsonValue& root, WorkLimit& work) : root_(root), work_(work) {}

  JsonMatches select(const JsonValue& start, std::span<const PathSegment> segments) {
    JsonMatches matches = {{.value = &start}};
    JsonMatches found;
    for (; !segments.empty() && !matches.empty(); segments = segments.subspan(1)) {
      const PathSegment& segment = segments.front();
      found.clear();
      for (const JsonMatch& match : matches) {
        segment.is_recursive ? descend(segment, match, found) : apply(segment, match, found);
      }
      matches.swap(found);
    }
    return matches;
  }

 private:
  void descend(const PathSegment& segment, const JsonMatch& top, JsonMatches& found) {
    struct Level {
      const JsonValue* container;
      std::size_t position;
    };
    apply(segment, top, found);
    for (std::vector<Level> levels = {{top.value, 0}}; !levels.empty();) {
      Level& level = levels.back();
      if (level.position == level.container->size()) {
        levels.pop_back();
        continue;
      }
      work_.spend();
      const JsonValue& child = level.container->child(level.position++);
      if (!child.is_container()) continue;
      apply(segment, {.value = &child, .depth = top.depth + levels.size()}, found);
      levels.push_back({&child, 0});
    }
  }

  void apply(const PathSegment& segment, const JsonMatch& match, JsonMatches& found) {
    using Kind = PathSelector::Kind;
    const JsonValue& parent = *match.value;
    const auto size = static_cast<std::int64_t>(parent.size());
    const auto from_start = [&](std::int64_t index) { return index < 0 ? index + size : index; };
    for (const PathSelector& selector : segment.selectors) {
      work_.spend(1 + selector.name.size() / kJsonBytesPerStep);
      std::int64_t first = 0;
      std::int64_t end = size;
      if (selector.kind == Kind::name) {
        const JsonValue* member = parent.find(selector.name);
        if (member != nullptr) found.push_back({member, &parent, match.depth + 1});
        continue;
      }
      if (selector.kind == Kind::index || selector.kind == Kind::slice) {
        if (!parent.is(JsonValue::Kind::array)) continue;
        first = std::min(from_start(selector.index), size);
        end = std::min(selector.kind == Kind::index ? first + 1 : from_start(selector.end), size);
      }
      for (std::int64_t i = std::max<std::int64_t>(first, 0); i < end;
           i += std::min(selector.step, size)) {
        work_.spend();
        const JsonValue& child = parent.child(i);
        if (selector.kind == Kind::filter && !holds(*selector.filter, child)) continue;
        found.push_back({&child, &parent, match.depth + 1});
      }
    }
  }

  bool holds(const PathCondition& condition, const JsonValue& current) {
    using Kind = PathCondition::Kind;
    if (condition.kind == Kind::any_of || condition.kind == Kind::all_of) {
      const bool decisive = condition.kind == Kind::any_of;
      for (const PathCondition& part : condition.parts) {
        if (holds(part, current) == decisive) return decisive;
      }
      return !decisive;
    }
    work_.spend();
    JsonMatches own_left;
    JsonMatches own_right;
    const JsonMatches& left = values_of(condition.left, current, own_left);
    if (condition.kind == Kind::exists) return !left.empty();
    const JsonMatches& right = values_of(condition.right, current, own_right);
    const bool is_negated = condition.kind == Kind::not_equal;
    for (std::size_t i = 0; i < left.size() && !right.empty(); ++i) {
      for (const JsonMatch& other : right) {
        if (relates(condition.kind, *left[i].value, *other.value)) return !is_negated;
      }
    }
    return is_negated;
  }

  // What does not depend on the current value is worked out once.
  const JsonMatches& values_of(const PathOperand& operand, const JsonValue& current,
                               JsonMatches& own) {
    if (!operand.literal && !operand.is_from_root) return own = select(current, operand.segments);
    if (const auto known = constants_.find(&operand); known != constants_.end()) {
      return known->second;
    }
    own = select(operand.literal ? operand.literal->root() : root_, operand.segments);
    return constants_[&operand] = std::move(own);
  }

  // `not_equal` is taken as `equal`.
  bool relates(PathCondition::Kind kind, const JsonValue& a, const JsonValue& b) {
    using Kind = PathCondition::Kind;
    work_.spend();
    if (kind == Kind::equal || kind == Kind::not_equal) {
      std::size_t steps = 0;
      const bool equal = json_equal(a, b, JsonNumbers::by_value, steps);
      work_.spend(steps);
      return equal;
    }
    const bool are_strings = a.is(JsonValue::Kind::string) && b.is(JsonValue::Kind::string);
    if (are_strings) work_.spend(b.string().size() / kJsonBytesPerStep);
    if (kind == Kind::matches) return are_strings && matches(a.string(), b.string());

    std::partial_ordering order = std::partial_ordering::unordered;
    if (are_strings) {
      order = a.string() <=> b.string();
    } else if (a.is_number() && b.is_number()) {
      order = compare_json_numbers(a, b);
    } else if (a.is(JsonValue::Kind::boolean) && b.is(JsonValue::Kind::boolean)) {
      order = a.boolean() <=> b.boolean();
    }
    if (std::is_lt(order)) return kind == Kind::less || kind == Kind::less_or_equal;
    if (std::is_gt(order)) return kind == Kind::greater || kind == Kind::greater_or_equal;
    return std::is_eq(order) && (kind == Kind::less_or_equal || kind == Kind::greater_or_equal);
  }

  bool matches(std::string_view text, std::string_view pattern) {
    constexpr std::size_t kMostKept = 16;
    auto known = regexes_.find(pattern);
    if (known == regexes_.end()) {
      if (regexes_.size() == kMostKept) regexes_.clear();
      known = regexes_.emplace(pattern, Regex::compile(pattern, work_)).first;
    }
    return known->second && known->second->search(text, work_);
  }

  const JsonValue& root_;
  WorkLimit& work_;
  std::map<const PathOperand*, JsonMatches> constants_;
  std::map<std::string_view, std::optional<Regex>> regexes_;
};

}  // namespace

JsonMatches select_json(const JsonValue& root, std::span<const PathSegment> segments,
                        WorkLimit& work) {
  return JsonQuery(root, work).select(root, segments);
}

}  // namespace inlay::detail
