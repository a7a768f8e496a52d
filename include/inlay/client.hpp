#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "inlay/reply.hpp"

namespace inlay {

namespace detail {

class Transport;

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
concept Word = Number<T> || std::convertible_to<const T&, std::string_view>;

// A number's text, for the length of one call.
class Digits {
 public:
  template <Number T>
  explicit Digits(T number) : end_(std::to_chars(text_, text_ + sizeof text_, number).ptr) {}
  Digits(const Digits&) = delete;
  Digits& operator=(const Digits&) = delete;
  explicit operator std::string_view() const { return {text_, end_}; }

 private:
  char text_[48];
  const char* end_;
};

template <class T>
using WordOf = std::conditional_t<Number<T>, Digits, std::string_view>;

}  // namespace detail

// One connection to a server, used by one thread at a time. An error that the server answers with
// is a `Reply`; a lost connection throws ConnectionError.
class INLAY_API Client {
 public:
  explicit Client(std::unique_ptr<detail::Transport> transport);
  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  // Runs one command, whose words are strings and numbers, and waits for its reply:
  //
  //   client.call("SET", "lock", token, "NX", "PX", 30000);
  //
  // SUBSCRIBE and its kin give their last confirmation.
  template <detail::Word... Words>
  Reply call(std::string_view name, const Words&... words) {
    return call(
        std::span<const std::string_view>(std::array<std::string_view, 1 + sizeof...(words)>{
            name, static_cast<std::string_view>(detail::WordOf<Words>(words))...}));
  }
  Reply call(std::span<const std::string_view> words);
  Reply call(const std::vector<std::string>& words);

  // Runs the commands in order, in one round trip, and gives a reply for each. It is not atomic.
  std::vector<Reply> pipeline(const std::vector<std::vector<std::string>>& commands);

  // The next thing that came unasked: a published message, an invalidation or a MONITOR line.
  // The timeout is in real time, and zero only looks.
  Reply receive();
  std::optional<Reply> receive(std::chrono::milliseconds timeout);

 private:
  detail::Transport& transport() const;

  std::unique_ptr<detail::Transport> transport_;
};

}  // namespace inlay
