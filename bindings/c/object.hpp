#pragma once

// What a handle stands for, and what its methods give.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "bindings/c/request.hpp"
#include "client/reply_builder.hpp"
#include "client/waits/task.hpp"
#include "inlay/inlay.h"

namespace inlay::c {

class Object;

// A reply, or a new object. The object gets its handle only when the value reaches the host, so a
// value that never does leaves nothing behind.
struct Value {
  Reply reply{};
  std::shared_ptr<Object> object{};
};

using Outcome = std::variant<Value, Pending<Value>>;

// Any thread may use it.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  // None if it has no such method. A Pending does not refer to the request.
  virtual std::optional<Outcome> invoke(const Request& request) = 0;
  // Its handle has been freed, though requests may still hold it.
  virtual void on_free() {}

 protected:
  // `pending`, which keeps this object alive. `to_value` converts its value.
  template <class T, class Convert>
  Pending<Value> later(Pending<T> pending, Convert to_value) {
    return detail::then(std::move(pending), [self = shared_from_this(), to_value](T&& result) {
      return Value(to_value(std::move(result)));
    });
  }
};

Outcome invoke(Object& object, const Request& request);

// The handles of a process. They are never reused.

inlay_handle add_handle(std::shared_ptr<Object> object);
// Null if there is none.
std::shared_ptr<Object> find_handle(inlay_handle handle);
void free_handle(inlay_handle handle);
[[noreturn]] void throw_bad_handle(std::string_view what);

// Throws UsageError, which starts with `what`, unless it is the handle of a T.
template <class T>
std::shared_ptr<T> object_of(inlay_handle handle, std::string_view what) {
  std::shared_ptr<T> object = std::dynamic_pointer_cast<T>(find_handle(handle));
  if (!object) throw_bad_handle(what);
  return object;
}

// `write(ReplyWriter&)` describes the reply.
template <class Write>
Value written(Write write) {
  return {.reply = detail::build_reply(write)};
}

Value ok_value();
Value boolean_value(bool flag);
Value integer_value(std::int64_t number);
Value string_value(std::string_view text);
inline Value reply_value(Reply reply) { return {.reply = std::move(reply)}; }
template <class T, class... Parts>
Value new_object(Parts&&... parts) {
  return {.object = std::make_shared<T>(std::forward<Parts>(parts)...)};
}

void write_reply(detail::ReplyWriter& out, const Reply& reply);
// For the host: the reply, or the object's new handle.
Reply delivered(Value value);

}  // namespace inlay::c
