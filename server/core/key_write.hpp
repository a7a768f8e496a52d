#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "server/config/config.hpp"
#include "server/core/errors.hpp"
#include "server/core/feature.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

class Call;
class Engine;

// What a call and its keys know of each other.
struct CallProgress {
  bool has_failed = false;
  bool has_changed_key = false;  // Or has begun to.
};

// The one way to change a key. Opening it expires the key if due. A change first lets a running
// snapshot save the old value; `changed` then tells the features and the
// journals. At the end of its scope a collection left empty is erased, with a `del` event.
//
// Open at most one at a time on a key, and read nothing of that key through other means meanwhile.
// A value of the wrong type fails the command. Used under the command lock.
class KeyWrite {
 public:
  KeyWrite(Engine& engine, DbIndex db, std::string_view key);
  // For a call's own key, of any type if `wanted` is null. If the call fails by the key's type or
  // has failed before, the key seems missing. Once the call has failed, every change throws.
  KeyWrite(const Call& call, std::string_view key, const ValueType* wanted);
  // On a slot that has been looked up already. It expires nothing.
  KeyWrite(Engine& engine, DbIndex db, const Slot& slot);
  KeyWrite(const KeyWrite&) = delete;
  KeyWrite& operator=(const KeyWrite&) = delete;
  ~KeyWrite() {
    if (edited_) finish();
  }

  explicit operator bool() const { return slot_.entry != nullptr; }
  std::string_view key() const { return slot_.key; }
  // The key must exist. The next change may move it.
  const Entry& entry() const { return *slot_.entry; }
  // Null if the key is missing.
  const ValueType* type() const { return *this ? &entry().type() : nullptr; }
  void expect(const ValueType& wanted) const {
    if (*this && !entry().holds(wanted)) fail(kErrWrongType);
  }

  std::optional<std::string_view> string() const {
    expect(kStringType);
    return *this ? std::optional(entry().string()) : std::nullopt;
  }
  // The string, created or extended with zeros to at least `size` bytes, to change in place.
  std::span<char> edit_string(std::size_t size = 0);
  // Gives a string a new value, or creates it. The deadline stays.
  void update_string(std::string_view text);

  // These overwrite a value of any type, and its deadline.
  void set(std::string_view text, Deadline deadline = {});
  void set(Owned<> collection, Deadline deadline = {});
  // The caller fills all of the new string.
  std::span<char> set_for_overwrite(std::size_t size);
  // These take the value and the deadline of another key; a move erases that. The key counts as
  // new, and if there was one before, `notify_overwrite` follows the command's own events.
  void move_from(KeyWrite& source);
  void copy_from(const Entry& source);
  void notify_overwrite(const ValueType* previous);

  // The end of every ...STORE command: overwrites the key with `event`, or if the result is empty
  // erases it with `del`. Returns the result's size.
  std::size_t store(Owned<> result, std::string_view event);

  Deadline deadline() const { return *this ? entry().deadline() : Deadline(); }
  // The key must exist for these.
  void set_deadline(Deadline deadline);
  // Comes before so many elements are given a deadline, so that it is sure to be kept.
  void reserve_timer(std::size_t elements = 1);
  void erase();
  // Sets the time or the frequency that eviction goes by.
  void set_usage(std::uint32_t usage) { slot_.entry->set_usage(usage); }

  // Declares a change, counted `count` times towards the `save` rules, and publishes its event.
  void changed(EventClass kind, std::string_view event, std::size_t count = 1);
  // The same for a change to these elements, which the event names.
  void changed(EventClass kind, std::string_view event, const Subkeys& subkeys);
  // Erases the key, which must exist, and declares it.
  void remove() {
    erase();
    changed(EventClass::generic, "del");
  }
  // A change that is stored but that WATCH and tracking do not see, as to a consumer group.
  void changed_quietly(std::size_t count = 1);
  // An event alone.
  void notify(EventClass kind, std::string_view event, const Subkeys& subkeys = {});
  // Retries the commands that wait on this key, as `changed` does.
  void wake_waiters();

 protected:
  Collection& edit_collection() {
    begin_change();
    edited_ = true;
    return database_.edit_collection(slot_);
  }
  [[gnu::noinline]] void create(Owned<> collection);
  Heap& heap() const;

 private:
  void begin_change() const {
    if (progress_ == nullptr) return;
    // The call's own error is the one that counts.
    if (progress_->has_failed) fail(kErrSyntax);
    progress_->has_changed_key = true;
  }
  // The type of the value that is about to be replaced, if there is one.
  const ValueType* begin_put() const {
    begin_change();
    return type();
  }
  void installed(const ValueType* previous, bool overwrite);

  [[gnu::noinline]] void finish() noexcept;

  Engine& engine_;
  Database& database_;
  Slot slot_;
  CallProgress* progress_ = nullptr;  // Null for a change that the server makes by itself.
  DbIndex db_;
  bool edited_ = false;   // A collection may have changed.
  bool created_ = false;  // The key is new, and `changed` has not said so yet.
};

// A KeyWrite on a key that holds a T or is missing.
template <class T>
class Write : public KeyWrite {
 public:
  Write(const Call& call, std::string_view key) : KeyWrite(call, key, &T::kType) {}

  // The key must exist. `view` spares a running snapshot the work of saving it first.
  T& operator*() { return static_cast<T&>(edit_collection()); }
  T* operator->() { return &**this; }
  const T& view() const { return entry().template as<T>(); }

  // Creates the key if it is missing. Unless `changed` follows, a new key goes again unseen.
  T& ensure() {
    if (!*this) create(make_collection<T>(heap()));
    return **this;
  }

  using KeyWrite::changed;
  void changed(std::string_view event, std::size_t count = 1) {
    changed(T::kType.event_class, event, count);
  }
  void changed(std::string_view event, const Subkeys& subkeys) {
    changed(T::kType.event_class, event, subkeys);
  }
};

}  // namespace inlay::detail
