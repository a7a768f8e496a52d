#include "server/features/test_controls/checkpoint.hpp"

#include <initializer_list>
#include <utility>
#include <variant>

#include "protocol/number.hpp"
#include "server/core/keys.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

void log_effect(Engine& engine, DbIndex db, std::initializer_list<std::string_view> effect) {
  engine.journals().record(db, Args(effect));
}

}  // namespace

Checkpoint::Checkpoint(Engine& engine, Scripting& scripting)
    : libraries_(scripting.library_sources()) {
  engine.clock().now();
  clock_ = engine.clock();
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    database.table().for_each([&](const Entry* entry) {
      keys_.push_back({db, std::string(entry->key()), dump_value(*entry, {}, Compression::none),
                       entry->deadline()});
    });
  });
}

void Checkpoint::restore(Engine& engine, Scripting& scripting) const {
  erase_all_data(engine, scripting);
  engine.clock().rewind(clock_);
  scripting.set_libraries(libraries_);
  for (const std::string& source : libraries_) log_effect(engine, {}, {"FUNCTION", "LOAD", source});

  for (const Key& key : keys_) {
    Database& database = engine.keyspace()[key.db];
    Slot slot = database.find(key.name);
    RestoredValue value = restore_value(*open_payload(key.payload), engine.types(), engine.heap(),
                                        engine.config().pack);
    std::visit([&](auto& content) { database.put(slot, std::move(content), key.deadline); }, value);
    engine.key_usage().stamp_new(*slot.entry);
    engine.keys().signal(key.db, key.name, KeyChange::by_client);
    engine.add_dirty(1);
    const NumberText deadline(to_unix_ms(key.deadline.value_or(UnixTime())));
    log_effect(engine, key.db, {"RESTORE", key.name, deadline, key.payload, "ABSTTL"});
  }
}

void erase_all_data(Engine& engine, Scripting& scripting) {
  engine.keys().flush(std::nullopt, true);
  scripting.flush_functions();
  engine.add_dirty(1);
  log_effect(engine, {}, {"FLUSHALL"});
  log_effect(engine, {}, {"FUNCTION", "FLUSH"});
}

}  // namespace inlay::detail
