#include "bindings/c/request.hpp"

#include <fmt/core.h>

#include "inlay/pending.hpp"
#include "protocol/number.hpp"

namespace inlay::c {

using std::chrono::milliseconds;

std::int64_t to_integer(std::string_view text) {
  if (const auto number = detail::parse_integer(text)) return *number;
  throw UsageError(fmt::format("'{:.100}' is not an integer", text));
}

OptionList::OptionList(Args args) : args_(args), is_read_(args.size() / 2) {
  if (args.size() % 2 != 0) {
    throw UsageError(fmt::format("the option '{:.100}' has no value", args.back()));
  }
}

bool OptionList::has(std::string_view name) const {
  for (std::size_t i = 0; i < args_.size(); i += 2) {
    if (args_[i] == name) return true;
  }
  return false;
}

void OptionList::read(std::string_view name, std::vector<std::string>& field) {
  for (std::size_t i = 0; i < args_.size(); i += 2) {
    if (args_[i] != name) continue;
    field.emplace_back(args_[i + 1]);
    is_read_[i / 2] = true;
  }
}

template <class T, class Parse>
void OptionList::read_parsed(std::string_view name, T& field, std::string_view kind, Parse parse) {
  std::vector<std::string> values;
  read(name, values);
  for (const std::string& text : values) {
    const auto value = parse(text);
    if (!value) throw UsageError(fmt::format("{} must be {}, not '{:.100}'", name, kind, text));
    field = T(*value);
  }
}

void OptionList::read(std::string_view name, std::string& field) {
  read_parsed(name, field, "text", [](std::string_view text) { return std::optional(text); });
}

void OptionList::read(std::string_view name, std::int64_t& field) {
  read_parsed(name, field, "an integer", detail::parse_integer);
}

void OptionList::read(std::string_view name, milliseconds& field) {
  read_parsed(name, field, "a whole number of milliseconds", detail::parse_integer);
}

void OptionList::read(std::string_view name, double& field) {
  read_parsed(name, field, "a number", detail::parse_double);
}

void OptionList::read(std::string_view name, bool& field) {
  read_parsed(name, field, "0 or 1", [](std::string_view text) {
    return text == "0" || text == "1" ? std::optional(text == "1") : std::nullopt;
  });
}

void OptionList::finish() const {
  for (std::size_t i = 0; i < is_read_.size(); ++i) {
    if (!is_read_[i]) throw UsageError(fmt::format("there is no option '{:.100}'", args_[2 * i]));
  }
}

Request::Request(Args args, bool is_submitted) : args_(args), is_submitted_(is_submitted) {
  if (args.empty()) throw UsageError("a request needs the name of a method");
}

bool Request::is(std::string_view name, std::size_t least, std::size_t most) const {
  if (method() != name) return false;
  if (size() >= least && size() <= most) return true;
  throw UsageError(fmt::format("too {} arguments for '{}'", size() < least ? "few" : "many", name));
}

std::size_t Request::count(std::size_t index) const {
  const std::int64_t number = integer(index);
  if (number < 0) throw UsageError(fmt::format("a count must not be negative, but is {}", number));
  return static_cast<std::size_t>(number);
}

milliseconds Request::timeout(std::size_t index) const {
  if (index >= size()) return {};
  const milliseconds given = span(index);
  return given < milliseconds(0) ? kForever : given;
}

}  // namespace inlay::c
