#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "lua/characters.hpp"
#include "lua/json.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

enum class Token : std::uint8_t {
  object_begin,
  object_end,
  array_begin,
  array_end,
  colon,
  comma,
  string,
  number,
  boolean,
  null,
  end,
  invalid
};

// In the order of the enumerators.
constexpr std::string_view kPunctuation = "{}[]:,";
constexpr std::array kTokenNames{"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END",
                                 "T_COLON",     "T_COMMA",   "T_STRING",    "T_NUMBER",
                                 "T_BOOLEAN",   "T_NULL",    "T_END"};

bool starts_with_word(std::string_view text, std::string_view word) {
  return detail::is_keyword(text.substr(0, word.size()), word);
}

// Whether this starts a number that strtod takes and JSON does not have.
bool is_invalid_number(std::string_view text) {
  if (text.starts_with('+')) return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.size() > 1 && text[0] == '0') {
    return is_digit(text[1]) || detail::ascii_lower(text[1]) == 'x';
  }
  return starts_with_word(text, "inf") || starts_with_word(text, "nan");
}

void append_utf8(std::string& text, std::uint32_t code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<std::uint32_t, 4> kLead{0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 63));
}

// Cuts text into tokens, and pushes the value of each that has one. A NUL ends the text.
class Scanner {
 public:
  Scanner(lua_State* state, std::string_view text, const JsonSettings& settings)
      : state_(state), text_(text), settings_(settings) {}

  Token next() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\n' || peek() == '\r') ++at_;
    start_ = at_;
    return token_ = scan();
  }

  int offset() const { return static_cast<int>(at_); }

  [[noreturn]] void reject(const char* expected) const {
    const char* found = token_ == Token::invalid ? fault_ : kTokenNames[static_cast<int>(token_)];
    fail(state_, "Expected %s but found %s at character %d", expected, found,
         static_cast<int>(start_ + 1));
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  Token fault(const char* description) {
    fault_ = description;
    start_ = at_;
    return Token::invalid;
  }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  Token scan() {
    const char first = peek();
    if (first == '\0') return Token::end;
    if (first == '"') return scan_string();
    if (const std::size_t index = kPunctuation.find(first); index != std::string_view::npos) {
      ++at_;
      return static_cast<Token>(index);
    }
    if (take("true") || take("false")) {
      lua_pushboolean(state_, first == 't' ? 1 : 0);
      return Token::boolean;
    }
    if (take("null")) {
      lua_pushlightuserdata(state_, nullptr);
      return Token::null;
    }
    const bool looks_valid = first == '-' || is_digit(first);
    if (!is_invalid_number(text_.substr(at_))) {
      return looks_valid ? scan_decimal() : fault("invalid token");
    }
    if (settings_.decode_invalid_numbers == JsonSettings::kOn) return scan_number();
    return fault(looks_valid ? "invalid number" : "invalid token");
  }

  // The same as `scan_number`, and several times as quick.
  Token scan_decimal() {
    const char* begin = text_.data() + at_;
    double value = 0;
    const auto [end, error] = fast_float::from_chars(begin, text_.data() + text_.size(), value);
    if (error != std::errc()) return scan_number();
    at_ += static_cast<std::size_t>(end - begin);
    lua_pushnumber(state_, value);
    return Token::number;
  }

  // By the rule of Lua's own numbers; scripts run in the C locale.
  Token scan_number() {
    const char* begin = text_.data() + at_;
    char* end = nullptr;
    const double value = lua_str2number(begin, &end);
    if (end == begin) return fault("invalid number");
    at_ += static_cast<std::size_t>(end - begin);
    lua_pushnumber(state_, value);
    return Token::number;
  }

  Token scan_string() {
    std::string& value = Vm::of(state_).scratch().text;
    value.clear();
    for (++at_; peek() != '"';) {
      if (peek() == '\0') return fault("unexpected end of string");
      if (peek() != '\\') {
        value += text_[at_++];
      } else if (peek(1) == 'u') {
        if (!scan_code_point(value)) return fault("invalid unicode escape code");
      } else {
        const std::size_t index = kJsonEscapes.find(peek(1));
        if (index == std::string_view::npos) return fault("invalid escape code");
        value += kJsonEscaped[index];
        at_ += 2;
      }
    }
    ++at_;
    push(state_, value);
    return Token::string;
  }

  // The `\uXXXX` at `at`.
  std::optional<std::uint32_t> code_unit(std::size_t at) const {
    const std::string_view escape = text_.substr(at, 6);
    if (escape.size() < 6 || !escape.starts_with("\\u")) return std::nullopt;
    std::uint32_t unit = 0;
    const char* end = escape.data() + escape.size();
    if (std::from_chars(escape.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
    return unit;
  }

  bool scan_code_point(std::string& value) {
    std::optional<std::uint32_t> code = code_unit(at_);
    if (!code || (*code & 0xfc00) == 0xdc00) return false;
    if ((*code & 0xfc00) == 0xd800) {
      const std::optional<std::uint32_t> low = code_unit(at_ + 6);
      if (!low || (*low & 0xfc00) != 0xdc00) return false;
      code = 0x10000 + ((*code & 0x3ff) << 10 | (*low & 0x3ff));
      at_ += 6;
    }
    at_ += 6;
    append_utf8(value, *code);
    return true;
  }

  lua_State* state_;
  std::string_view text_;
  const JsonSettings& settings_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
  Token token_ = Token::end;
  const char* fault_ = "";
};

// The stack holds each open table, and an object's key while its value is read.
class Decoder {
 public:
  Decoder(lua_State* state, std::string_view text, const JsonSettings& settings)
      : state_(state),
        vm_(Vm::of(state)),
        open_(vm_.scratch().open_tables),
        settings_(settings),
        scanner_(state, text, settings) {}

  void decode() {
    open_.clear();
    // Each step returns the first token of the next value, if there is one.
    for (std::optional<Token> token = scanner_.next(); token;) {
      vm_.charge(state_);
      if (token == Token::object_begin || token == Token::array_begin) {
        token = open(token == Token::array_begin ? Kind::array : Kind::map);
      } else if (token >= Token::string && token <= Token::null) {
        token = store_finished_value();
      } else {
        scanner_.reject("value");
      }
    }
    if (scanner_.next() != Token::end) scanner_.reject("the end");
  }

 private:
  using Kind = OpenTable::Kind;

  static Token closing(Kind kind) {
    return kind == Kind::array ? Token::array_end : Token::object_end;
  }

  std::optional<Token> open(Kind kind) {
    const std::size_t most =
        std::min<std::size_t>(settings_.decode_max_depth, vm_.limits().nesting);
    if (open_.size() >= most || lua_checkstack(state_, LUA_MINSTACK) == 0) {
      fail(state_, "Found too many nested data structures (%d) at character %d",
           static_cast<int>(open_.size() + 1), scanner_.offset());
    }
    lua_newtable(state_);
    if (kind == Kind::array && settings_.decode_marks_arrays == JsonSettings::kOn) {
      push(state_, Slot::json_array_metatable);
      lua_setmetatable(state_, -2);
    }
    const Token token = scanner_.next();
    if (token == closing(kind)) return store_finished_value();
    open_.push_back({kind, 0, 0});
    return begin_element(kind, token);
  }

  Token begin_element(Kind kind, Token token) {
    if (kind == Kind::array) return token;
    if (token != Token::string) scanner_.reject("object key string");
    if (scanner_.next() != Token::colon) scanner_.reject("colon");
    return scanner_.next();
  }

  // Puts the value on top into its table, and so on for each table that ends after it.
  std::optional<Token> store_finished_value() {
    for (; !open_.empty(); open_.pop_back()) {
      OpenTable& table = open_.back();
      const bool is_array = table.kind == Kind::array;
      is_array ? lua_rawseti(state_, -2, static_cast<int>(++table.done)) : lua_rawset(state_, -3);
      const Token token = scanner_.next();
      if (token == Token::comma) return begin_element(table.kind, scanner_.next());
      if (token != closing(table.kind)) {
        scanner_.reject(is_array ? "comma or array end" : "comma or object end");
      }
    }
    return std::nullopt;
  }

  lua_State* state_;
  Vm& vm_;
  std::vector<OpenTable>& open_;
  const JsonSettings& settings_;
  Scanner scanner_;
};

}  // namespace

void decode_json(lua_State* state, std::string_view text, const JsonSettings& settings) {
  if (text.size() >= 2 && (text[0] == '\0' || text[1] == '\0')) {
    fail(state, "JSON parser does not support UTF-16 or UTF-32");
  }
  Decoder(state, text, settings).decode();
}

}  // namespace inlay::lua
