#pragma once

// GoogleTest support: link inlay::gtest. A `Reply` prints itself in failure messages.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdio>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "inlay/testing.hpp"

namespace inlay {

// A fresh server for each test. When a test fails, its commands and their replies are printed.
class ServerTest : public ::testing::Test {
 protected:
  explicit ServerTest(Options options = {}) : server_(std::move(options)) {}
  ~ServerTest() override {
    if (!HasFailure()) return;
    std::string text = "The commands that the server received:\n";
    for (const LoggedCommand& command : controls_.command_log()) {
      text += "  client " + std::to_string(command.client_id);
      if (!command.client_name.empty()) text += " (" + command.client_name + ")";
      text += ", db " + std::to_string(command.db) + ":";
      for (const std::string& word : command.words) text += ' ' + ::testing::PrintToString(word);
      text += " -> " + command.reply.value_or("no reply");
      if (command.fault) {
        text += " (fault " + std::to_string(static_cast<std::int64_t>(command.fault->id)) + ", " +
                std::string(to_string(command.fault->kind)) + ")";
      }
      text += '\n';
    }
    std::fputs(text.c_str(), stdout);
  }

  Server& server() { return server_; }
  std::uint16_t port() const { return server_.port(); }
  const TestControls& controls() const { return controls_; }

  // Runs a command in-process. After an outage or a fault has closed that connection, the next call
  // makes another.
  template <class... Words>
  Reply call(const Words&... words) {
    try {
      return client().call(words...);
    } catch (const ConnectionError&) {
      client_.reset();
      throw;
    }
  }
  Client& client() { return client_ ? *client_ : client_.emplace(server_.connect()); }

 private:
  Server server_;
  TestControls controls_{server_};
  std::optional<Client> client_;
};

namespace detail {

// Matches a reply of one of some types whose content, as `read` gives it, matches.
template <class T>
class ReplyMatcher {
 public:
  using is_gtest_matcher = void;

  ReplyMatcher(const char* name, std::vector<Reply::Type> types, T (*read)(const Reply&),
               ::testing::Matcher<T> content)
      : name_(name), types_(std::move(types)), read_(read), content_(std::move(content)) {}

  bool MatchAndExplain(const Reply& reply, ::testing::MatchResultListener* listener) const {
    return ::testing::Value(types_, ::testing::Contains(reply.type())) &&
           content_.MatchAndExplain(read_(reply), listener);
  }
  void DescribeTo(std::ostream* out) const { describe("is ", out); }
  void DescribeNegationTo(std::ostream* out) const { describe("is not ", out); }

 private:
  void describe(const char* verb, std::ostream* out) const {
    *out << verb << name_ << " that ";
    content_.DescribeTo(out);
  }

  const char* name_;
  std::vector<Reply::Type> types_;
  T (*read_)(const Reply&);
  ::testing::Matcher<T> content_;
};

using TextMatcher = ReplyMatcher<const std::string&>;

inline const std::string& text_of(const Reply& reply) { return reply.string(); }

}  // namespace detail

// Each takes a value or a matcher for the content:  IsString("a"), IsError(StartsWith("OOM")),
// IsArray(ElementsAre(IsInteger(Gt(0)), IsNil())).

MATCHER(IsNil, negation ? "is not nil" : "is nil") { return arg.is_nil(); }

inline detail::TextMatcher IsString(::testing::Matcher<const std::string&> text = ::testing::_) {
  return {"a string", {Reply::Type::string}, detail::text_of, std::move(text)};
}

inline detail::TextMatcher IsStatus(::testing::Matcher<const std::string&> text = ::testing::_) {
  return {"a status", {Reply::Type::status}, detail::text_of, std::move(text)};
}

inline detail::TextMatcher IsOk() { return IsStatus("OK"); }

inline detail::TextMatcher IsError(::testing::Matcher<const std::string&> text = ::testing::_) {
  return {"an error", {Reply::Type::error}, detail::text_of, std::move(text)};
}

inline detail::ReplyMatcher<std::int64_t> IsInteger(
    ::testing::Matcher<std::int64_t> value = ::testing::_) {
  return {"an integer",
          {Reply::Type::integer},
          [](const Reply& reply) { return reply.integer(); },
          std::move(value)};
}

// Any aggregate; a map's keys and values alternate.
inline detail::ReplyMatcher<const std::vector<Reply>&> IsArray(
    ::testing::Matcher<const std::vector<Reply>&> elements = ::testing::_) {
  return {"an array",
          {Reply::Type::array, Reply::Type::map, Reply::Type::set, Reply::Type::push},
          [](const Reply& reply) -> const std::vector<Reply>& { return reply.array(); },
          std::move(elements)};
}

}  // namespace inlay
