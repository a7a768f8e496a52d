#include "inlay/reply.hpp"

#include <limits>
#include <ostream>
#include <utility>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay {
namespace {

[[noreturn]] void refuse(const Reply& reply, std::string_view wanted) {
  constexpr std::size_t kShown = 200;
  throw UsageError("the reply is not " + std::string(wanted) + ": " +
                   reply.to_string().substr(0, kShown));
}

std::string join(const std::vector<Reply>& elements, bool as_pairs) {
  std::string text;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (i > 0) text += as_pairs && i % 2 == 1 ? ": " : ", ";
    text += elements[i].to_string();
  }
  return text;
}

}  // namespace

const std::string& Reply::string() const& {
  if (type_ == Type::string || type_ == Type::status || type_ == Type::error ||
      type_ == Type::big_number) {
    return text_;
  }
  refuse(*this, "a string");
}

std::string Reply::string() && {
  std::as_const(*this).string();
  return std::move(text_);
}

std::int64_t Reply::integer() const {
  if (type_ != Type::integer && type_ != Type::boolean) refuse(*this, "an integer");
  return integer_;
}

double Reply::real() const {
  if (type_ == Type::integer) return static_cast<double>(integer_);
  if (type_ == Type::real) {
    // INCREX can give one that is too large for a double.
    return detail::parse_loose_double(text_).value_or(std::numeric_limits<double>::quiet_NaN());
  }
  const auto value = detail::parse_double(text_);
  if (type_ != Type::string || !value) refuse(*this, "a number");
  return *value;
}

const std::vector<Reply>& Reply::array() const& {
  if (type_ == Type::array || type_ == Type::map || type_ == Type::set || type_ == Type::push) {
    return elements_;
  }
  refuse(*this, "an array");
}

std::vector<Reply> Reply::array() && {
  std::as_const(*this).array();
  return std::move(elements_);
}

std::string Reply::to_string() const {
  switch (type_) {
    case Type::nil: return "nil";
    case Type::error: return '-' + text_;
    case Type::integer: return std::to_string(integer_);
    case Type::string: return detail::quote_arg(text_);
    case Type::boolean: return integer_ != 0 ? "true" : "false";
    case Type::array: return '[' + join(elements_, false) + ']';
    case Type::map: return '{' + join(elements_, true) + '}';
    case Type::set: return "~[" + join(elements_, false) + ']';
    case Type::push: return ">[" + join(elements_, false) + ']';
    case Type::status:
    case Type::real:
    case Type::big_number: break;
  }
  return text_;
}

std::ostream& operator<<(std::ostream& out, const Reply& reply) { return out << reply.to_string(); }

}  // namespace inlay
