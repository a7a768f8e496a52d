#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "storage/types/json/json_query.hpp"

namespace inlay::detail {

// What one command may take.
struct JsonLimits {
  std::size_t document_bytes;
  WorkLimit work;
};

// One change to the values that a path selects. It allocates all that it needs first, so if it
// throws, JsonError or std::bad_alloc, the document reads as before. A value that is selected twice
// is changed once. The matches are invalid afterwards. Used under the command lock.
class JsonEdit {
 public:
  using Filter = bool (*)(const JsonValue&);
  using Make = std::function<JsonValue(const JsonValue& old, JsonHeap& heap)>;

  struct Range {
    std::size_t first;
    std::size_t last;
  };

  // Of the matches, only those that pass `filter` are changed.
  JsonEdit(
      JsonDocument& document, std::span<const PathSegment> path, JsonLimits& limits,
      Filter filter = [](const JsonValue&) { return true; });

  const JsonMatches& matches() const { return matches_; }
  // How many values a change applies to.
  std::size_t size() const { return targets_.size(); }
  // How many of those lie in no other.
  std::size_t count_outermost() const;

  // Throws if a copy of `value` for each target, so many levels below it, would pass a limit.
  void check_room(const JsonValue& value, std::size_t levels) const;

  // The result of `make` is no deeper than the old value.
  void replace(const Make& make);
  void set(const JsonValue& value);
  // As RFC 7396 defines it.
  void merge(const JsonValue& patch);
  // On one object, which lacks that member.
  void add_member(std::string_view name, const JsonValue& value);
  // On arrays. `position` must not throw for an array that it has not thrown for before.
  void insert(std::span<const Owned<JsonDocument>> items,
              const std::function<std::size_t(const JsonValue& array)>& position);
  // On arrays. The ranges are valid, and the functions do not throw.
  void erase_items(const std::function<Range(const JsonValue& array)>& range) noexcept;
  void keep_items(const std::function<Range(const JsonValue& array)>& range) noexcept;
  // Not the root.
  void erase();

 private:
  void select();
  void check_size(std::size_t more) const;

  JsonDocument& document_;
  std::span<const PathSegment> path_;
  JsonLimits& limits_;
  Filter filter_;
  JsonMatches matches_;
  // The deepest come first, so that a change to one never moves or frees one that is still to come.
  // Siblings are together, the last first.
  JsonMatches targets_;
};

}  // namespace inlay::detail
