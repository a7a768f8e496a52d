// The JSON document's row, with its RDB form: its text, as one string.

#include <cstdint>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/module_fields.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/json/json_parser.hpp"
#include "storage/types/json/json_writer.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::module};
constexpr unsigned kEncoding = 3;
constexpr std::size_t kPieceSize = 32 * 1024;
// Printing so many bytes costs about as much as saving one element of another type.
constexpr std::size_t kBytesPerElement = 16;

void load(ValueReader& from) {
  RdbReader& in = from.in();
  if (from.module_version() != kEncoding) in.unsupported("a JSON document of an older encoding");
  const std::string_view text = begin_field(in, ModuleField::string).string();
  try {
    auto* const document = from.open<JsonDocument>();
    document != nullptr ? document->swap(*parse_json(text, document->heap(), SIZE_MAX))
                        : check_json(text);
  } catch (const JsonError& error) {
    in.damaged("a bad JSON document (" + std::string(error.what()) + ")");
  }
}

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::module}; }

// A string's size goes in front of it. So a text of several pieces is printed twice, in slices both
// times: first only to be measured.
struct Printing {
  JsonWriter writer;
  std::size_t size = 0;
  bool is_measured = false;
};

bool save(const Collection& value, ValueOutput& to) {
  const JsonValue& root = value.as<JsonDocument>().root();
  if (to.is_start) {
    begin_field(to.out, ModuleField::string);
    to.state.emplace<Printing>().writer.start(root);
  }
  auto& [writer, size, is_measured] = std::any_cast<Printing&>(to.state);
  writer.text.clear();
  const bool is_complete = writer.resume(kPieceSize);
  to.allowance.elements -= static_cast<std::int64_t>(writer.text.size() / kBytesPerElement);
  if (to.is_start && is_complete) {
    to.out.string(writer.text);
    return false;
  }
  if (is_measured) {
    to.out.piece(writer.text, size);
    return !is_complete;
  }
  size += writer.text.size();
  is_measured = is_complete;
  if (is_complete) writer.start(root);
  return true;
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  return digest_of(std::string_view(json_text(value.as<JsonDocument>().root())));
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  return {json_text(value.as<JsonDocument>().root())};
}

}  // namespace

constinit const ValueType kJsonType = {
    .name = "ReJSON-RL",
    .rdb_tags = kTags,
    .module_version = kEncoding,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

}  // namespace inlay::detail
