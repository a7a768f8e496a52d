#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lua/interpreter.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::lua {

// An interpreter whose host is the test.
class InterpreterTest : public ::testing::Test, public ScriptBackend {
 protected:
  // The reply's bytes, with a space for each line break, and without an error's place.
  std::string eval(std::string_view source,
                   std::initializer_list<std::string_view> arguments = {}) {
    detail::RespWriter writer;
    writer.set_protocol(client_protocol_);
    try {
      const Function function = interpreter_.compile(source, std::chrono::minutes(1));
      interpreter_.run(function, {"test", {}, {arguments.begin(), arguments.size()}}, writer);
    } catch (const ScriptError& error) {
      return std::string("-") + error.what();
    } catch (const std::runtime_error& error) {
      writer.discard_reply();
      writer.error(std::string("ERR ") + error.what());
    }
    std::string text(writer.bytes().substr(0, writer.bytes().size() - 2));
    for (std::size_t at = 0; (at = text.find("\r\n", at)) != std::string::npos;) {
      text.replace(at, 2, " ");
    }
    return text.substr(0, text.find(" script: test, on "));
  }

  // Each expression's values, through `tostring` and joined by commas, or else its error.
  void check_values(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
    for (const auto& [expression, expected] : cases) {
      const std::string reply = eval(
          "local function show(ok, ...) local t = {...} "
          "  for i = 1, select('#', ...) do t[i] = tostring(t[i]) end "
          "  return {ok = (table.concat(t, ','):gsub('^user_script:1: ', ''))} end "
          "local function hex(s) "
          "  return (s:gsub('.', function(c) return ('%02x'):format(c:byte()) end)) end "
          "local function all(...) return ... end "
          "return show(pcall(function() return all(" +
          std::string(expression) + ") end))");
      EXPECT_EQ(reply, "+" + std::string(expected)) << expression;
    }
  }

  void call(Args command, ReplyWriter& reply) override {
    last_command_.assign(command.begin(), command.end());
    answer_(reply);
  }
  Permission check_permission(Args /*command*/) override { return Permission::granted; }
  void set_logging_of_writes(bool /*enabled*/) override {}
  void count_error(std::string_view /*text*/, bool /*from_command*/) override {}
  bool keep_running() override { return --polls_left_ > 0; }
  Limits limits() const override { return limits_; }
  std::uint64_t random() override { return ++seed_ * 0x9e3779b97f4a7c15; }
  void log(LogLevel /*level*/, std::string_view message) override { logged_ = message; }

  Limits limits_{.memory = 64 << 20, .nesting = 1000};
  long polls_left_ = 1'000'000;
  std::uint64_t seed_ = 0;
  detail::Protocol client_protocol_ = detail::Protocol::resp2;
  std::function<void(ReplyWriter&)> answer_ = [](ReplyWriter& reply) { reply.ok(); };
  std::vector<std::string> last_command_;
  std::string logged_;
  Interpreter interpreter_{*this, Dialect::scripts, "8.4.0"};
};

}  // namespace inlay::lua
