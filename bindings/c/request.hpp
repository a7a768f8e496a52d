#pragma once

// A method's name and arguments, as the objects read them. Whatever is wrong throws UsageError.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"

namespace inlay::c {

using detail::Args;

std::int64_t to_integer(std::string_view text);

// Names and values in turn. Each `read` leaves its field alone if the name is not there.
class OptionList {
 public:
  explicit OptionList(Args args);

  void read(std::string_view name, std::string& field);
  void read(std::string_view name, std::int64_t& field);
  void read(std::string_view name, std::chrono::milliseconds& field);
  void read(std::string_view name, double& field);
  void read(std::string_view name, bool& field);
  // Each value, for a name that may be repeated.
  void read(std::string_view name, std::vector<std::string>& field);
  template <class T>
  void read(std::string_view name, std::optional<T>& field) {
    if (has(name)) read(name, field.emplace());
  }
  // Throws if a name has not been read.
  void finish() const;

 private:
  bool has(std::string_view name) const;
  template <class T, class Parse>
  void read_parsed(std::string_view name, T& field, std::string_view kind, Parse parse);

  Args args_;
  std::vector<bool> is_read_;
};

// The caller owns the bytes. Arguments count from zero, after the method's name.
class Request {
 public:
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

  explicit Request(Args args, bool is_submitted = false);

  std::string_view method() const { return args_[0]; }
  // Whether it runs on a queue's thread.
  bool is_submitted() const { return is_submitted_; }
  // Whether it names this method. If so, it must have from `least` to `most` arguments.
  bool is(std::string_view name, std::size_t least, std::size_t most) const;
  bool is(std::string_view name, std::size_t count = 0) const { return is(name, count, count); }

  std::size_t size() const { return args_.size() - 1; }
  std::string_view text(std::size_t index) const { return args_[index + 1]; }
  Args from(std::size_t index) const { return args_.subspan(index + 1); }
  std::int64_t integer(std::size_t index) const { return to_integer(text(index)); }
  std::size_t count(std::size_t index) const;
  std::chrono::milliseconds span(std::size_t index) const {
    return std::chrono::milliseconds(integer(index));
  }
  // Zero if it is left out, and for ever if it is negative.
  std::chrono::milliseconds timeout(std::size_t index) const;

 private:
  Args args_;
  bool is_submitted_;
};

}  // namespace inlay::c
