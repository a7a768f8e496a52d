#include "server/commands/json/json_call.hpp"

#include <cstdint>

#include "protocol/resp_writer.hpp"
#include "storage/types/json/json_parser.hpp"

namespace inlay::detail {
namespace {

std::size_t most_document_bytes(const Call& call) {
  return call.is_replayed() ? SIZE_MAX : static_cast<std::size_t>(call.config().proto_max_bulk_len);
}

}  // namespace

JsonPath path_at(const Call& call, std::size_t index) {
  return {index < call.arg_count() ? call.arg(index) : ".", call.heap()};
}

Owned<JsonDocument> to_json(const Call& call, std::string_view arg) {
  return parse_json(arg, call.heap(), most_document_bytes(call));
}

JsonLimits json_limits(const Call& call, const JsonDocument& document) {
  constexpr std::size_t kStepsForAny = 1'000'000;
  constexpr std::size_t kStepsPerValue = 64;
  const std::size_t steps = kStepsForAny + kStepsPerValue * document.size();
  return {.document_bytes = most_document_bytes(call),
          .work = WorkLimit(call.is_replayed() ? SIZE_MAX : steps)};
}

const JsonDocument* read_json(const Call& call, std::string_view key) {
  const Entry* entry = call.read_any(key);
  if (entry != nullptr && !entry->holds(kJsonType)) fail(kErrNotJson);
  return entry != nullptr ? &entry->as<JsonDocument>() : nullptr;
}

JsonMatches select_in(const Call& call, const JsonDocument& document, const JsonPath& path) {
  JsonLimits limits = json_limits(call, document);
  return select_json(document.root(), path.segments, limits.work);
}

void print_json(const Call& call, JsonWriter& writer, const JsonValue& value) {
  writer.start(value);
  const auto most = static_cast<std::size_t>(call.config().max_reply_size);
  if (!writer.resume(call.is_replayed() ? SIZE_MAX : most)) throw ReplyTooLarge();
}

JsonWrite::JsonWrite(const Call& call, std::string_view key)
    : KeyWrite(call.engine(), call.db(), key), event_(call.command().name) {
  if (*this && !entry().holds(kJsonType)) fail(kErrNotJson);
}

JsonDocument& JsonWrite::document() {
  if (!*this) fail(kErrNoDocument);
  return static_cast<JsonDocument&>(edit_collection());
}

PathWrite::PathWrite(const Call& call, const JsonPath& path, JsonEdit::Filter filter,
                     std::string_view error)
    : call_(call),
      is_legacy_(path.is_legacy),
      filter_(filter),
      key_(call, call.key()),
      limits_(json_limits(call, key_.document())),
      edit_(key_.document(), path.segments, limits_, filter) {
  if (is_legacy_ && edit_.size() == 0) fail(error);
}

void PathWrite::finish(const std::vector<std::optional<std::size_t>>& counts) {
  changed();
  if (!is_legacy_) call_.reply().array(counts.size());
  for (const std::optional<std::size_t>& count : counts) {
    count ? call_.reply().count(*count) : call_.reply().null();
  }
}

}  // namespace inlay::detail
