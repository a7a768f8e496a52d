#pragma once

// What the JSON commands share. A JSONPath gets a reply for each match, null for one of the wrong
// kind. A legacy path gets one reply, or an error. Used under the command lock.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/call.hpp"
#include "storage/types/json/json_edit.hpp"
#include "storage/types/json/json_writer.hpp"

namespace inlay::detail {

constexpr std::string_view kErrNotJson = "Existing key has wrong Redis type";
constexpr std::string_view kErrNoDocument =
    "ERR could not perform this operation on a key that doesn't exist";
constexpr std::string_view kErrNoPath = "ERR Path does not exist";
constexpr std::string_view kErrNoArray = "ERR Path does not exist or not an array";
constexpr std::string_view kErrNotString = "WRONGTYPE wrong type of path value - expected string";
constexpr std::string_view kErrIndexRange = "ERR index out of bounds";

// A handler, with the storage's errors as its own.
template <void (*Handler)(Call&)>
void json_handler(Call& call) {
  try {
    Handler(call);
  } catch (const JsonError& error) {
    fail(error.what());
  }
}

template <JsonValue::Kind kind>
bool is_json(const JsonValue& value) {
  return value.is(kind);
}

// The path at that argument, or the legacy root if the command ends before it.
JsonPath path_at(const Call& call, std::size_t index);
Owned<JsonDocument> to_json(const Call& call, std::string_view arg);
JsonLimits json_limits(const Call& call, const JsonDocument& document);

// Null if the key is missing.
const JsonDocument* read_json(const Call& call, std::string_view key);
JsonMatches select_in(const Call& call, const JsonDocument& document, const JsonPath& path);
// Appends a value, and fails the command if the text passes `max-reply-size`.
void print_json(const Call& call, JsonWriter& writer, const JsonValue& value);

// A key that holds a document or is missing, open for a change.
class JsonWrite : public KeyWrite {
 public:
  JsonWrite(const Call& call, std::string_view key);

  // Fails the command if the key is missing.
  JsonDocument& document();
  using KeyWrite::changed;
  // The event is the command's name.
  void changed() { KeyWrite::changed(EventClass::module, event_); }

 private:
  std::string_view event_;
};

// A change to the values of one kind that a path selects in the command's key.
class PathWrite {
 public:
  // With a legacy path, it fails with `error` unless some value passes `filter`.
  PathWrite(const Call& call, const JsonPath& path, JsonEdit::Filter filter,
            std::string_view error);

  JsonEdit& edit() { return edit_; }
  // Declares the change, if it had a target.
  void changed() {
    if (edit_.size() > 0) key_.changed();
  }

  // Before the change: `answer` of each match that passes the filter. For a legacy path that is the
  // last such match alone.
  template <class Answer>
  auto answers(Answer answer) const {
    std::vector<std::optional<decltype(answer(JsonValue()))>> all;
    for (const JsonMatch& match : edit_.matches()) {
      if (is_legacy_ && !filter_(*match.value)) continue;
      if (is_legacy_) all.clear();
      all.push_back(filter_(*match.value) ? std::optional(answer(*match.value)) : std::nullopt);
    }
    return all;
  }
  // Declares the change, and replies with what `answers` gave.
  void finish(const std::vector<std::optional<std::size_t>>& counts);

 private:
  const Call& call_;
  bool is_legacy_;
  JsonEdit::Filter filter_;
  JsonWrite key_;
  JsonLimits limits_;
  JsonEdit edit_;
};

}  // namespace inlay::detail
