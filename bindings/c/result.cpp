#include "bindings/c/result.hpp"

#include <cstdlib>
#include <exception>
#include <new>

#include "inlay/recipes/locks.hpp"
#include "protocol/reply_reader.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::c {
namespace {

constexpr std::string_view kNoMemoryText = "out of memory";
constinit inlay_result no_memory{INLAY_ERROR_SYSTEM, 0, 0, kNoMemoryText.size(),
                                 kNoMemoryText.data()};

struct Failure {
  inlay_error_code code;
  // Valid while the exception is being handled.
  std::string_view message;
};

Failure current_failure() noexcept {
  try {
    throw;
  } catch (const StartError& error) {
    return {INLAY_ERROR_START, error.what()};
  } catch (const SaveError& error) {
    return {INLAY_ERROR_SAVE, error.what()};
  } catch (const OutcomeUnknown& error) {
    return {INLAY_ERROR_OUTCOME_UNKNOWN, error.what()};
  } catch (const LoginRefused& error) {
    return {INLAY_ERROR_LOGIN_REFUSED, error.what()};
  } catch (const ConnectionError& error) {
    return {INLAY_ERROR_CONNECTION, error.what()};
  } catch (const Cancelled& error) {
    return {INLAY_ERROR_CANCELLED, error.what()};
  } catch (const LeaseLost& error) {
    return {INLAY_ERROR_LEASE_LOST, error.what()};
  } catch (const UsageError& error) {
    return {INLAY_ERROR_USAGE, error.what()};
  } catch (const Error& error) {
    return {INLAY_ERROR_FAILED, error.what()};
  } catch (const std::exception& error) {
    return {INLAY_ERROR_SYSTEM, error.what()};
  } catch (...) {
    return {INLAY_ERROR_SYSTEM, "an unknown failure"};
  }
}

const Reply* from_c(const inlay_reply* reply) { return reinterpret_cast<const Reply*>(reply); }

template <class Read>
auto read_reply(const inlay_reply* reply, Read read) noexcept {
  return guarded(nullptr, [&] { return read(*required(from_c(reply), "the reply")); });
}

static_assert(static_cast<int>(Reply::Type::nil) == INLAY_REPLY_NIL &&
              static_cast<int>(Reply::Type::array) == INLAY_REPLY_ARRAY &&
              static_cast<int>(Reply::Type::push) == INLAY_REPLY_PUSH);

}  // namespace

// The text follows the struct, in one block.
inlay_result* text_result(int code, std::string_view text, std::uint64_t tag) noexcept {
  void* const block = std::malloc(sizeof(inlay_result) + text.size() + 1);
  if (block == nullptr) return &no_memory;
  char* const data = static_cast<char*>(block) + sizeof(inlay_result);
  data[text.copy(data, text.size())] = '\0';
  return new (block) inlay_result{code, 0, tag, text.size(), data};
}

inlay_result* value_result(Value value, std::uint64_t tag) noexcept try {
  detail::RespWriter out;
  out.set_protocol(detail::Protocol::resp3);
  write_reply(out, delivered(std::move(value)));
  return text_result(INLAY_ERROR_NONE, out.bytes(), tag);
} catch (...) {
  return failure_result(tag);
}

inlay_result* failure_result(std::uint64_t tag) noexcept {
  const Failure failure = current_failure();
  return text_result(failure.code, failure.message, tag);
}

void report_failure(inlay_error* error) noexcept {
  if (error == nullptr) return;
  const Failure failure = current_failure();
  error->code = failure.code;
  error->message[failure.message.copy(error->message, sizeof error->message - 1)] = '\0';
}

}  // namespace inlay::c

using inlay::Reply;
using namespace inlay::c;

void inlay_result_free(inlay_result* result) {
  if (result != &no_memory) std::free(result);
}

inlay_reply* inlay_result_reply(const inlay_result* result, inlay_error* error) {
  return guarded(error, [&] {
    if (required(result, "the result")->code != INLAY_ERROR_NONE) {
      throw inlay::UsageError("the result has no value");
    }
    return to_c(written([&](inlay::detail::ReplyWriter& out) {
                  inlay::detail::ReplyReader().read({result->data, result->size}, out);
                }).reply);
  });
}

void inlay_reply_free(inlay_reply* reply) { delete from_c(reply); }

inlay_type inlay_reply_type(const inlay_reply* reply) {
  return read_reply(reply,
                    [](const Reply& value) { return static_cast<inlay_type>(value.type()); });
}

int64_t inlay_reply_integer(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.integer(); });
}

double inlay_reply_real(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.real(); });
}

const char* inlay_reply_string(const inlay_reply* reply, size_t* length) {
  const std::string* text = read_reply(reply, [](const Reply& value) { return &value.string(); });
  if (length != nullptr) *length = text != nullptr ? text->size() : 0;
  return text != nullptr ? text->c_str() : nullptr;
}

size_t inlay_reply_count(const inlay_reply* reply) {
  return read_reply(reply, [](const Reply& value) { return value.array().size(); });
}

const inlay_reply* inlay_reply_element(const inlay_reply* reply, size_t index) {
  return read_reply(reply, [&](const Reply& value) {
    return reinterpret_cast<const inlay_reply*>(&value.array().at(index));
  });
}
