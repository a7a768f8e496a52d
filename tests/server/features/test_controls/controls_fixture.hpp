#pragma once

#include <future>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "inlay/gtest.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {

// A server with INLAY on, and one connection to it over a socket.
class WireControlsTest : public ServerTest {
 protected:
  WireControlsTest() : ServerTest({.directives = {"enable-test-commands yes"}}) {}

  std::string ask(std::string_view command) { return wire_.ask(command); }
  void given(std::string_view command) { ASSERT_EQ(ask(command), "OK") << command; }

  // Makes an in-process call on a thread and a connection of its own, and gives the reply's text.
  std::future<std::string> call_async(std::vector<std::string> args) {
    return std::async(std::launch::async,
                      [own = server().connect(), args = std::move(args)]() mutable {
                        return own.call(args).to_string();
                      });
  }

  SocketClient wire_{port()};
};

}  // namespace inlay::test
