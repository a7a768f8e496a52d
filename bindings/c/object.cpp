#include "bindings/c/object.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <mutex>
#include <new>
#include <unordered_map>

namespace inlay::c {
namespace {

struct HandleTable {
  // Nothing else is locked or destroyed while it is held. It is held during a fork.
  std::mutex mutex;
  std::unordered_map<inlay_handle, std::shared_ptr<Object>> objects;
  // A small number that is passed by mistake is no handle.
  inlay_handle last = 1 << 20;
};

// Never destroyed, since a host may use and free handles while it exits.
HandleTable& table() {
  static HandleTable* const instance = [] {
    auto* const made = new HandleTable;
    const auto unlock = [] { table().mutex.unlock(); };
    if (pthread_atfork([] { table().mutex.lock(); }, unlock, unlock) != 0) throw std::bad_alloc();
    return made;
  }();
  return *instance;
}

}  // namespace

Outcome invoke(Object& object, const Request& request) {
  if (std::optional<Outcome> outcome = object.invoke(request)) return std::move(*outcome);
  throw UsageError(fmt::format("this object has no method '{:.100}'", request.method()));
}

inlay_handle add_handle(std::shared_ptr<Object> object) {
  HandleTable& all = table();
  const std::lock_guard lock(all.mutex);
  all.objects[++all.last].swap(object);
  return all.last;
}

std::shared_ptr<Object> find_handle(inlay_handle handle) {
  HandleTable& all = table();
  const std::lock_guard lock(all.mutex);
  const auto found = all.objects.find(handle);
  return found == all.objects.end() ? nullptr : found->second;
}

void free_handle(inlay_handle handle) {
  HandleTable& all = table();
  std::unique_lock lock(all.mutex);
  const auto entry = all.objects.extract(handle);
  lock.unlock();
  if (entry) entry.mapped()->on_free();
}

void throw_bad_handle(std::string_view what) {
  throw UsageError(fmt::format("{} is null, freed or of another kind", what));
}

Value ok_value() {
  return written([](detail::ReplyWriter& out) { out.ok(); });
}

Value boolean_value(bool flag) {
  return written([&](detail::ReplyWriter& out) { out.boolean(flag); });
}

Value integer_value(std::int64_t number) {
  return written([&](detail::ReplyWriter& out) { out.integer(number); });
}

Value string_value(std::string_view text) {
  return written([&](detail::ReplyWriter& out) { out.bulk(text); });
}

void write_reply(detail::ReplyWriter& out, const Reply& reply) {
  using Type = Reply::Type;
  switch (reply.type()) {
    case Type::nil: return out.null();
    case Type::status: return out.status(reply.string());
    case Type::error: return out.error(reply.string());
    case Type::integer: return out.integer(reply.integer());
    case Type::string: return out.bulk(reply.string());
    case Type::real: return out.real(reply.real());
    case Type::boolean: return out.boolean(reply.integer() != 0);
    case Type::big_number: return out.big_number(reply.string());
    case Type::array: out.array(reply.array().size()); break;
    case Type::map: out.map(reply.array().size() / 2); break;
    case Type::set: out.set(reply.array().size()); break;
    case Type::push: out.push(reply.array().size()); break;
  }
  for (const Reply& element : reply.array()) write_reply(out, element);
}

Reply delivered(Value value) {
  if (!value.object) return std::move(value.reply);
  return integer_value(static_cast<std::int64_t>(add_handle(std::move(value.object)))).reply;
}

}  // namespace inlay::c
