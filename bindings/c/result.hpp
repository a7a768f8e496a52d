#pragma once

// What crosses the border to the host, which no exception does.

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "bindings/c/object.hpp"

namespace inlay::c {

// Each gives a result that the caller frees. Without memory, it is one that says so.

inlay_result* text_result(int code, std::string_view text, std::uint64_t tag = 0) noexcept;
inlay_result* value_result(Value value, std::uint64_t tag = 0) noexcept;
// For the exception that is being handled.
inlay_result* failure_result(std::uint64_t tag = 0) noexcept;

// The same, for a function that takes an inlay_error.
void report_failure(inlay_error* error) noexcept;

// A failure gives zero or null.
template <class Action>
std::invoke_result_t<Action> guarded(inlay_error* error, Action action) noexcept {
  try {
    return action();
  } catch (...) {
    report_failure(error);
    return {};
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(std::string(name) + " is null");
  return pointer;
}

// An inlay_reply is a Reply under another name, so that elements need no wrappers.
inline inlay_reply* to_c(Reply reply) {
  return reinterpret_cast<inlay_reply*>(new Reply(std::move(reply)));
}

}  // namespace inlay::c
