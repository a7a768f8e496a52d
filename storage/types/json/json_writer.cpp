#include "storage/types/json/json_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

void append_escaped(std::string& out, std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  while (true) {
    const auto plain = static_cast<std::size_t>(
        std::ranges::find_if(text,
                             [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }) -
        text.begin());
    out.append(text.data(), plain);
    if (plain == text.size()) return;
    const char c = text[plain];
    if (const std::size_t known = kSpecial.find(c); known != kSpecial.npos) {
      out += {'\\', kLetters[known]};
    } else {
      out += {'\\', 'u', '0', '0', kHexDigits[c / 16], kHexDigits[c % 16]};
    }
    text.remove_prefix(plain + 1);
  }
}

// The shortest digits that read back the same, and always a point or an exponent, so that the
// number does not come back as an integer.
void append_real(std::string& out, double value) {
  constexpr double kLeastPlain = 1e-5;
  constexpr double kLeastWithExponent = 1e16;
  const bool is_plain =
      value == 0 || (std::abs(value) >= kLeastPlain && std::abs(value) < kLeastWithExponent);
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific)
          .ptr;
  const std::string_view text(buffer.data(), static_cast<std::size_t>(end - buffer.data()));
  if (is_plain) {
    out.append(text).append(text.find('.') == text.npos ? ".0" : "");
    return;
  }
  // The exponent has no plus sign and no zeros in front.
  const std::size_t sign = text.find('e') + 1;
  out.append(text.substr(0, text[sign] == '-' ? sign + 1 : sign));
  out.append(text.substr(text.find_first_not_of('0', sign + 1)));
}

}  // namespace

void JsonWriter::begin_line() {
  text += format_.newline;
  for (std::size_t i = 0; i < depth_ && !format_.indent.empty(); ++i) text += format_.indent;
}

void JsonWriter::open(char bracket) {
  text += bracket;
  ++depth_;
  is_first_ = true;
}

void JsonWriter::next() {
  if (!std::exchange(is_first_, false)) text += ',';
  begin_line();
}

void JsonWriter::name(std::string_view name) {
  text += '"';
  append_escaped(text, name);
  text.append("\":").append(format_.space);
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!std::exchange(is_first_, false)) begin_line();
  text += bracket;
}

void JsonWriter::write_next() {
  using Kind = JsonValue::Kind;
  const JsonValue& value = *std::exchange(next_, nullptr);
  switch (value.kind()) {
    case Kind::null: text += "null"; return;
    case Kind::boolean: text += value.boolean() ? "true" : "false"; return;
    case Kind::integer: text += NumberText(value.integer()).view(); return;
    case Kind::large_integer: text += NumberText(value.large_integer()).view(); return;
    case Kind::real: return append_real(text, value.real());
    case Kind::string:
      text += '"';
      in_string_ = true;
      rest_ = value.string();
      return;
    case Kind::array:
    case Kind::object:
      levels_.push_back({.container = &value, .position = 0});
      return open(value.is(Kind::array) ? '[' : '{');
  }
}

void JsonWriter::write_text(std::size_t size) {
  const std::string_view part = rest_.substr(0, size);
  append_escaped(text, part);
  rest_.remove_prefix(part.size());
  if (!rest_.empty()) return;
  in_string_ = false;
  text += '"';
  // It was a name, if a value follows.
  if (next_ != nullptr) text.append(":").append(format_.space);
}

bool JsonWriter::resume(std::size_t size) {
  while (in_string_ || next_ != nullptr || !levels_.empty()) {
    if (text.size() >= size) return false;
    if (in_string_) {
      write_text(size - text.size());
    } else if (next_ != nullptr) {
      write_next();
    } else if (Level& level = levels_.back(); level.position < level.container->size()) {
      next();
      if (level.container->is(JsonValue::Kind::object)) {
        text += '"';
        in_string_ = true;
        rest_ = level.container->members()[level.position].name.string();
      }
      next_ = &level.container->child(level.position++);
    } else {
      close(level.container->is(JsonValue::Kind::array) ? ']' : '}');
      levels_.pop_back();
    }
  }
  return true;
}

std::string json_text(const JsonValue& value) {
  JsonWriter writer;
  writer.start(value);
  writer.resume(SIZE_MAX);
  return std::move(writer.text);
}

}  // namespace inlay::detail
