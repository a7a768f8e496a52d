#include "server/core/key_write.hpp"

#include <utility>

#include "server/core/call.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {

KeyWrite::KeyWrite(Engine& engine, DbIndex db, std::string_view key)
    : engine_(engine),
      database_(engine.keyspace()[db]),
      slot_(engine.keys().find(db, key, Keys::Purpose::write)),
      db_(db) {
  if (slot_.entry != nullptr) engine_.keys().touch(*slot_.entry);
}

[[gnu::flatten]] KeyWrite::KeyWrite(const Call& call, std::string_view key, const ValueType* wanted)
    : engine_(call.engine()),
      database_(engine_.keyspace()[call.db()]),
      slot_(call.has_failed() ? Slot{key, {}, nullptr}
                              : engine_.keys().find(call.db(), key, Keys::Purpose::write)),
      progress_(&call.progress_),
      db_(call.db()) {
  if (slot_.entry != nullptr) {
    engine_.keys().touch(*slot_.entry);
    if (wanted != nullptr && !slot_.entry->holds(*wanted)) {
      call.reject(kErrWrongType);
      slot_.entry = nullptr;
    }
  }
}

KeyWrite::KeyWrite(Engine& engine, DbIndex db, const Slot& slot)
    : engine_(engine), database_(engine.keyspace()[db]), slot_(slot), db_(db) {}

Heap& KeyWrite::heap() const { return engine_.heap(); }

void KeyWrite::notify_overwrite(const ValueType* previous) {
  if (previous == nullptr) return;
  notify(EventClass::overwritten, "overwritten");
  if (previous != type()) notify(EventClass::type_changed, "type_changed");
}

void KeyWrite::installed(const ValueType* previous, bool overwrite) {
  if (previous == nullptr) {
    created_ = true;
    engine_.key_usage().stamp_new(*slot_.entry);
  } else if (overwrite && !created_) {
    notify_overwrite(previous);
  }
}

std::span<char> KeyWrite::edit_string(std::size_t size) {
  expect(kStringType);
  const ValueType* previous = begin_put();
  const std::span<char> bytes = database_.edit_string(slot_, size);
  installed(previous, false);
  return bytes;
}

void KeyWrite::update_string(std::string_view text) {
  const ValueType* previous = begin_put();
  database_.put(slot_, text, deadline());
  installed(previous, false);
}

void KeyWrite::set(std::string_view text, Deadline deadline) {
  const ValueType* previous = begin_put();
  database_.put(slot_, text, deadline);
  installed(previous, true);
}

void KeyWrite::set(Owned<> collection, Deadline deadline) {
  const ValueType* previous = begin_put();
  database_.put(slot_, std::move(collection), deadline);
  installed(previous, true);
}

std::span<char> KeyWrite::set_for_overwrite(std::size_t size) {
  const ValueType* previous = begin_put();
  const std::span<char> bytes = database_.put_for_overwrite(slot_, size, std::nullopt);
  installed(previous, true);
  return bytes;
}

void KeyWrite::create(Owned<> collection) {
  set(std::move(collection));
  edited_ = true;
}

void KeyWrite::move_from(KeyWrite& source) {
  source.begin_change();
  begin_change();
  database_.move(slot_, source.database_, source.slot_);
  notify(EventClass::new_key, "new");
}

void KeyWrite::copy_from(const Entry& source) {
  begin_change();
  if (source.is_string()) {
    database_.put(slot_, source.string(), source.deadline());
  } else {
    database_.put(slot_, source.collection().clone(), source.deadline());
  }
  installed(nullptr, false);
}

std::size_t KeyWrite::store(Owned<> result, std::string_view event) {
  const std::size_t size = result->size();
  if (size > 0) {
    const EventClass kind = result->type().event_class;
    set(std::move(result));
    changed(kind, event);
  } else if (*this) {
    remove();
  }
  return size;
}

void KeyWrite::set_deadline(Deadline deadline) {
  begin_change();
  database_.set_deadline(slot_, deadline);
}

void KeyWrite::reserve_timer(std::size_t elements) {
  begin_change();
  database_.reserve_timer(slot_);
  engine_.keyspace().count_deadlines(elements);
  edited_ = true;
}

void KeyWrite::erase() {
  begin_change();
  database_.erase(slot_);
}

[[gnu::flatten]] void KeyWrite::changed(EventClass kind, std::string_view event,
                                        std::size_t count) {
  changed_quietly(count);
  engine_.keys().signal(db_, key(), KeyChange::by_client);
  notify(kind, event);
}

[[gnu::flatten]] void KeyWrite::changed(EventClass kind, std::string_view event,
                                        const Subkeys& subkeys) {
  changed_quietly(subkeys.size());
  engine_.keys().signal(db_, key(), KeyChange::by_client);
  notify(kind, event, subkeys);
}

void KeyWrite::changed_quietly(std::size_t count) {
  if (*this) engine_.key_usage().note_change(*slot_.entry);
  engine_.add_dirty(count);
  engine_.keyspace().keep_pace();
  if (std::exchange(created_, false)) notify(EventClass::new_key, "new");
}

void KeyWrite::notify(EventClass kind, std::string_view event, const Subkeys& subkeys) {
  engine_.keys().notify(db_, kind, event, key(), subkeys);
}

void KeyWrite::wake_waiters() { engine_.keys().signal(db_, key(), KeyChange::hidden); }

void KeyWrite::finish() noexcept {
  if (!*this || entry().is_string()) return;
  const ValueType& kind = entry().type();
  if ((created_ || !kind.may_be_empty) && entry().collection().size() == 0) {
    database_.erase(slot_);
    if (!created_) notify(EventClass::generic, "del");
  } else if (!kind.expiry_command.empty() || kind.may_be_empty) {
    // This also counts its RDB version anew, which depends on what it holds besides its elements.
    database_.refresh_timer(slot_);
  }
}

}  // namespace inlay::detail
