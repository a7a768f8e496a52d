#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "inlay/inlay.h"

namespace inlay::test {

// Drives the C API as a language package does, and frees every handle that it has made.
class CFixture : public ::testing::Test {
 protected:
  using Strings = std::vector<std::string>;

  struct Result {
    // The bytes of a value, or else the code.
    std::string shown() const { return code == 0 ? data : "code " + std::to_string(code); }

    int code = -1;
    int level = 0;
    std::uint64_t tag = 0;
    std::string data{};
  };

  static constexpr const char* kOk = "+OK\r\n";
  static constexpr const char* kTrue = "#t\r\n";
  static constexpr const char* kFalse = "#f\r\n";
  static constexpr const char* kNil = "_\r\n";

  ~CFixture() override {
    for (const inlay_handle handle : handles_) inlay_free(handle);
  }

  static std::string bulk(const std::string& text) {
    return '$' + std::to_string(text.size()) + "\r\n" + text + "\r\n";
  }
  static std::string encoded(const Strings& args) {
    std::string bytes = '*' + std::to_string(args.size()) + "\r\n";
    for (const std::string& arg : args) bytes += bulk(arg);
    return bytes;
  }
  static Result taken(inlay_result* result) {
    if (result == nullptr) return {};
    Result copy{result->code, result->level, result->tag, {result->data, result->size}};
    inlay_result_free(result);
    return copy;
  }

  static Result request(inlay_handle object, const Strings& args, inlay_handle token = 0,
                        std::int64_t patience = -1) {
    const std::string bytes = encoded(args);
    return taken(inlay_request(object, bytes.data(), bytes.size(), token, patience));
  }
  static std::string ask(inlay_handle object, const Strings& args) {
    return request(object, args).shown();
  }
  static void submit(inlay_handle queue, inlay_handle object, const Strings& args,
                     std::uint64_t tag, inlay_handle token = 0) {
    const std::string bytes = encoded(args);
    EXPECT_EQ(inlay_submit(queue, object, bytes.data(), bytes.size(), token, tag, nullptr), 1);
  }
  static Result next(inlay_handle queue) { return taken(inlay_next(queue, 20'000)); }

  inlay_handle make(inlay_handle object, const Strings& args) {
    const Result result = request(object, args);
    EXPECT_THAT(result.data, ::testing::StartsWith(":"));
    return handles_.emplace_back(std::stoull(result.data.substr(1)));
  }
  inlay_handle make_queue(inlay_callback callback = nullptr, void* context = nullptr) {
    return handles_.emplace_back(inlay_queue(callback, context, nullptr));
  }
  void await_blocked(int count = 1) const {
    EXPECT_EQ(ask(store_, {"call", "INLAY", "WAIT", "BLOCKED", std::to_string(count)}), kOk);
  }

  std::vector<inlay_handle> handles_;
  inlay_handle store_ = make(0, {"open", "memory:", "directive", "enable-test-commands yes"});
};

}  // namespace inlay::test
