#include "storage/types/json/json_parser.hpp"

// RapidJSON gets a namespace of its own, so that it cannot clash with a host's copy, and never
// aborts.
#define RAPIDJSON_NAMESPACE inlay_rapidjson
#define RAPIDJSON_ASSERT(condition) static_cast<void>(0)

#include <fmt/core.h>

// RapidJSON's stack compares a null pointer plus an offset, before its first allocation.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

namespace rapid = inlay_rapidjson;
using rapid::SizeType;

// RapidJSON's own allocator leaves a failure unchecked.
struct ThrowingAllocator {
  static void* Realloc(void* block, std::size_t old_size, std::size_t new_size) {
    void* moved = ::operator new(new_size);
    if (block != nullptr) std::memcpy(moved, block, std::min(old_size, new_size));
    Free(block);
    return moved;
  }
  static void Free(void* block) { ::operator delete(block); }
};

// RapidJSON lets an escape of half a surrogate pair through, if it is the second half.
bool has_surrogate(std::string_view text) {
  for (std::size_t at = text.find('\xed'); at != text.npos; at = text.find('\xed', at + 1)) {
    if (static_cast<unsigned char>(text[at + 1]) >= 0xa0) return true;
  }
  return false;
}

// Checks what RapidJSON does not, and builds the values if it has a document. It stops the parser
// at the depth limit, which bounds the parser's recursion.
class JsonBuilder : public rapid::BaseReaderHandler<rapid::UTF8<>, JsonBuilder> {
 public:
  JsonBuilder(JsonDocument* document, std::size_t most_bytes)
      : document_(document), most_bytes_(most_bytes) {
    if (document != nullptr) open_.emplace(document->memory());
  }

  std::string_view refusal() const { return refusal_; }
  JsonValue take_root() { return take_json((*open_)[0]); }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON binds these statically
  bool Null() { return push(JsonValue()); }
  bool Bool(bool value) { return push(JsonValue(value)); }
  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    const std::optional<JsonValue> number = parse_json_number({text, size});
    return number ? push(*number) : refuse("number out of range");
  }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    if (has_surrogate({text, size})) return refuse("lone leading surrogate in hex escape");
    if (!open_) return true;
    JsonValue& slot = append();
    slot = JsonValue(document_->memory(), {text, size});
    return true;
  }
  bool StartArray() { return ++depth_ <= kMaxJsonDepth || refuse("recursion limit exceeded"); }
  bool StartObject() { return StartArray(); }
  bool EndArray(SizeType count) { return close(JsonValue::Kind::array, count); }
  bool EndObject(SizeType count) { return close(JsonValue::Kind::object, count); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool refuse(std::string_view cause) {
    refusal_ = cause;
    return false;
  }
  JsonValue& append() {
    if (document_->memory_usage() + open_->size() * sizeof(JsonValue) > most_bytes_) {
      throw JsonError(kErrJsonTooLarge);
    }
    return open_->append();
  }
  bool push(JsonValue scalar) {
    if (open_) append() = scalar;
    return true;
  }

  // The container's children are the last of the open values, an object's each after its name.
  bool close(JsonValue::Kind kind, std::size_t count) {
    --depth_;
    if (!open_) return true;
    JsonHeap& heap = document_->memory();
    const std::size_t first = open_->size() - (kind == JsonValue::Kind::array ? count : 2 * count);
    append();
    const std::span<JsonValue> parts = open_->from(first).first(open_->size() - first - 1);
    JsonValue container(kind);
    container.reserve(heap, count);
    if (kind == JsonValue::Kind::array) container.insert(0, parts);
    for (std::size_t i = 0; kind == JsonValue::Kind::object && i < parts.size(); i += 2) {
      JsonValue* const earlier = container.find(parts[i].string());
      earlier != nullptr ? std::swap(*earlier, parts[i + 1])
                         : container.add(take_json(parts[i]), take_json(parts[i + 1]));
    }
    open_->truncate(first);
    // The vector still has the room.
    open_->append() = container;
    return true;
  }

  JsonDocument* document_;
  std::size_t most_bytes_;
  std::optional<LooseJsonValues> open_;  // The values whose container has not ended yet.
  std::size_t depth_ = 0;
  std::string_view refusal_;
};

// In the words of the parser that Redis uses.
std::string_view cause_of(rapid::ParseErrorCode code, bool at_end) {
  switch (code) {
    case rapid::kParseErrorDocumentRootNotSingular: return "trailing characters";
    case rapid::kParseErrorObjectMissName:
      return at_end ? "EOF while parsing an object" : "key must be a string";
    case rapid::kParseErrorObjectMissColon:
      return at_end ? "EOF while parsing an object" : "expected `:`";
    case rapid::kParseErrorObjectMissCommaOrCurlyBracket:
      return at_end ? "EOF while parsing an object" : "expected `,` or `}`";
    case rapid::kParseErrorArrayMissCommaOrSquareBracket:
      return at_end ? "EOF while parsing a list" : "expected `,` or `]`";
    case rapid::kParseErrorStringUnicodeSurrogateInvalid:
      return "lone leading surrogate in hex escape";
    case rapid::kParseErrorStringUnicodeEscapeInvalidHex:
    case rapid::kParseErrorStringEscapeInvalid:
      return "invalid escape or control character while parsing a string";
    case rapid::kParseErrorStringMissQuotationMark: return "EOF while parsing a string";
    case rapid::kParseErrorStringInvalidEncoding: return "invalid unicode code point";
    case rapid::kParseErrorNumberTooBig: return "number out of range";
    case rapid::kParseErrorNumberMissFraction:
    case rapid::kParseErrorNumberMissExponent: return "invalid number";
    default: return at_end ? "EOF while parsing a value" : "expected value";
  }
}

[[noreturn]] void fail_at(std::string_view text, std::size_t offset, std::string_view cause) {
  const std::string_view read = text.substr(0, offset + 1);
  throw JsonError(fmt::format("{} at line {} column {}", cause, std::ranges::count(read, '\n') + 1,
                              read.size() - (read.rfind('\n') + 1)));
}

void read_json(std::string_view text, JsonBuilder& builder) {
  // Numbers are converted here: RapidJSON's conversion can be a digit off.
  constexpr unsigned kFlags = rapid::kParseValidateEncodingFlag | rapid::kParseNumbersAsStringsFlag;
  if (!std::in_range<SizeType>(text.size())) throw JsonError(kErrJsonTooLarge);
  ThrowingAllocator allocator;
  rapid::GenericReader<rapid::UTF8<>, rapid::UTF8<>, ThrowingAllocator> reader(&allocator);
  rapid::MemoryStream in(text.data(), text.size());
  const rapid::ParseResult result = reader.Parse<kFlags>(in, builder);
  const std::size_t offset = result.Offset();
  if (!builder.refusal().empty()) fail_at(text, offset, builder.refusal());
  if (result.IsError()) fail_at(text, offset, cause_of(result.Code(), offset >= text.size()));
  // The parser takes a zero byte for the end.
  if (in.Tell() < text.size()) fail_at(text, in.Tell(), "trailing characters");
}

template <class Integer>
std::optional<JsonValue> whole_integer(std::string_view text) {
  Integer value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return JsonValue(value);
}

}  // namespace

std::optional<JsonValue> parse_json_number(std::string_view text) {
  if (text == "-0") return JsonValue(-0.0);
  const std::optional<JsonValue> integer = text.starts_with('-')
                                               ? whole_integer<std::int64_t>(text)
                                               : whole_integer<std::uint64_t>(text);
  if (integer) return integer;
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != text.npos) return std::nullopt;
  const std::optional<double> real = parse_loose_double(text);
  return real && std::isfinite(*real) ? std::optional(JsonValue(*real)) : std::nullopt;
}

Owned<JsonDocument> parse_json(std::string_view text, Heap& heap, std::size_t most_bytes) {
  Owned<JsonDocument> document = make_collection<JsonDocument>(heap);
  JsonBuilder builder(document.get(), most_bytes);
  read_json(text, builder);
  document->root() = builder.take_root();
  if (document->memory_usage() > most_bytes) throw JsonError(kErrJsonTooLarge);
  return document;
}

void check_json(std::string_view text) {
  JsonBuilder builder(nullptr, 0);
  read_json(text, builder);
}

}  // namespace inlay::detail
