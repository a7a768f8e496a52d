#include "protocol/reply_text.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

class ReplyPrinter {
 public:
  explicit ReplyPrinter(std::string_view resp) : rest_(resp) {}

  std::string print() && {
    while (!rest_.empty()) {
      if (!text_.empty() && (open_.empty() || open_.back().done > 0)) text_ += separator();
      if (!print_next()) return text_ + "...";
      for (; !open_.empty() && open_.back().done == open_.back().size; count_element()) {
        text_ += open_.back().is_map ? '}' : ']';
        open_.pop_back();
      }
    }
    return open_.empty() ? text_ : text_ + "...";
  }

 private:
  struct Open {
    bool is_map;
    std::int64_t size;
    std::int64_t done = 0;
  };

  const char* separator() const {
    return !open_.empty() && open_.back().is_map && open_.back().done % 2 == 1 ? ": " : ", ";
  }

  void count_element() {
    if (!open_.empty()) ++open_.back().done;
  }

  // Prints a value or the start of an aggregate. False if the bytes end within it.
  bool print_next() {
    const char type = rest_.front();
    const std::size_t end = rest_.find("\r\n");
    const std::string_view line = rest_.substr(0, end).substr(1);
    if (end == std::string_view::npos) {
      if (type == '+' || type == '-') text_ += type == '-' ? rest_ : line;
      return false;
    }
    rest_.remove_prefix(end + 2);
    const std::int64_t size = parse_integer(line).value_or(0);
    if (type == '_' || ((type == '$' || type == '*') && size < 0)) {
      text_ += "nil";
    } else if (type == '$' || type == '=') {
      const auto length = static_cast<std::size_t>(size);
      std::string_view bytes = rest_.substr(0, length);
      if (type == '=') bytes.remove_prefix(std::min(bytes.size(), sizeof "txt"));
      text_ += quote_arg(bytes);
      if (rest_.size() < length + 2) return false;
      rest_.remove_prefix(length + 2);
    } else if (type == '*' || type == '%' || type == '~' || type == '>') {
      if (type == '~' || type == '>') text_ += type;
      text_ += type == '%' ? '{' : '[';
      open_.push_back({type == '%', type == '%' ? 2 * size : size});
      return true;
    } else if (type == '#') {
      text_ += line == "t" ? "true" : "false";
    } else {
      if (type == '-') text_ += type;
      text_ += line;
    }
    count_element();
    return true;
  }

  std::string_view rest_;
  std::string text_;
  std::vector<Open> open_;
};

}  // namespace

std::string reply_text(std::string_view resp) { return ReplyPrinter(resp).print(); }

}  // namespace inlay::detail
