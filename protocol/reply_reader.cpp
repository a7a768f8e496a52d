#include "protocol/reply_reader.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kFormatSize = 3;

// A scalar, or the header of an aggregate.
struct Element {
  char type;
  std::string_view text;
  std::int64_t number = 0;
  std::size_t children = 0;
  std::size_t end = 0;
};

[[noreturn]] void reject(std::string_view line) {
  constexpr std::size_t kShown = 32;
  throw ProtocolError("unexpected " + quote_arg(line.substr(0, kShown)) + " in a reply");
}

std::int64_t size_in(std::string_view line) {
  const bool nullable = line.front() == '$' || line.front() == '*';
  const auto size = parse_integer(line.substr(1));
  if (!size || *size < (nullable ? -1 : 0)) reject(line);
  return *size;
}

bool is_real(std::string_view text) {
  return text == "nan" || text == "-nan" || parse_double(text) || parse_long_double(text);
}

// Reads the element whose first line is from `start` to `line_end`, if it is all there.
std::optional<Element> read_element(std::string_view input, std::size_t start,
                                    std::size_t line_end) {
  const std::string_view line = input.substr(start, line_end - start);
  if (line.empty()) reject(line);
  Element element{.type = line.front(), .text = line.substr(1), .end = line_end + 2};
  switch (element.type) {
    case '+':
    case '-':
    case '(': break;
    case '_':
      if (!element.text.empty()) reject(line);
      break;
    case '#':
      if (element.text != "t" && element.text != "f") reject(line);
      break;
    case ',':
      if (!is_real(element.text)) reject(line);
      break;
    case ':': {
      const auto number = parse_integer(element.text);
      if (!number) reject(line);
      element.number = *number;
      break;
    }
    case '*':
    case '~':
    case '>':
      element.number = size_in(line);
      element.children = static_cast<std::size_t>(std::max<std::int64_t>(element.number, 0));
      break;
    case '%': element.children = 2 * static_cast<std::size_t>(size_in(line)); break;
    // An attribute is taken to hold its pairs and then the value that they describe.
    case '|': element.children = 2 * static_cast<std::size_t>(size_in(line)) + 1; break;
    case '$':
    case '!':
    case '=': {
      element.number = size_in(line);
      if (element.number < 0) break;
      const auto size = static_cast<std::size_t>(element.number);
      if (size + 2 > input.size() - element.end) return std::nullopt;
      element.text = input.substr(element.end, size);
      if (const auto ending = input.substr(element.end + size, 2); ending != "\r\n") reject(ending);
      if (element.type == '=' && size <= kFormatSize) reject(line);
      element.end += size + 2;
      break;
    }
    default: reject(line);
  }
  return element;
}

void write_element(const Element& element, ReplyWriter& out) {
  const std::string_view text = element.text;
  switch (element.type) {
    case '+': return out.status(text);
    case '-':
    case '!': return out.error(text);
    case '(': return out.big_number(text);
    case '#': return out.boolean(text == "t");
    case ',': return out.real_text(text);
    case ':': return out.integer(element.number);
    case '*': return element.number < 0 ? out.null_array() : out.array(element.children);
    case '~': return out.set(element.children);
    case '>': return out.push(element.children);
    case '%': return out.map(element.children / 2);
    case '$': return element.number < 0 ? out.null() : out.bulk(text);
    case '=': return out.verbatim(text.substr(kFormatSize + 1), text.substr(0, kFormatSize));
    default: return out.null();
  }
}

}  // namespace

bool ReplyReader::check(std::string_view input) {
  if (open_.empty()) open_.push_back(1);
  while (!open_.empty()) {
    const std::size_t line_end = input.find("\r\n", std::max(checked_, searched_));
    if (line_end == std::string_view::npos) {
      searched_ = std::max<std::size_t>(input.size(), 1) - 1;
      return false;
    }
    const auto element = read_element(input, checked_, line_end);
    if (!element) return false;
    if (element->children > 0 && open_.size() > kMaxDepth) {
      throw ProtocolError("reply is nested too deeply");
    }
    checked_ = element->end;
    --open_.back();
    if (element->children > 0) open_.push_back(element->children);
    while (!open_.empty() && open_.back() == 0) open_.pop_back();
  }
  return true;
}

std::optional<std::size_t> ReplyReader::read(std::string_view input, ReplyWriter& out) {
  if (!check(input)) return std::nullopt;
  const std::size_t size = std::exchange(checked_, 0);
  searched_ = 0;

  out.begin_reply();
  std::size_t to_skip = 0;
  for (std::size_t at = 0; at < size;) {
    const Element element = *read_element(input, at, input.find("\r\n", at));
    at = element.end;
    if (to_skip > 0) {
      to_skip = to_skip - 1 + element.children;
    } else if (element.type == '|') {
      to_skip = element.children - 1;
    } else {
      write_element(element, out);
    }
  }
  return size;
}

}  // namespace inlay::detail
