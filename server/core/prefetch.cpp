#include "server/core/prefetch.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "storage/keyspace/table_prefetch.hpp"

namespace inlay::detail {
namespace {

void prefetch_keys(Engine& engine, const HashTable<Entry>& table, const RequestBatch& batch,
                   std::size_t likely_key) {
  TablePrefetch keys;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Args args = batch[i];
    const std::size_t key = likely_key < args.size() ? likely_key : 1;
    if (key < args.size()) keys.add(table, args[key]);
  }
  ++engine.stats().prefetch_batches;
  engine.stats().prefetched_keys += keys.size();
  keys.finish();
}

[[gnu::noinline]] void prefetch_elements(const HashTable<Entry>& table, const RequestBatch& batch,
                                         const RegisteredCommand& command) {
  std::array<Upcoming, TablePrefetch::kMostLookups> upcoming;
  std::size_t count = 0;
  const Entry* entry = nullptr;
  for (std::size_t i = 0; i < std::min(batch.size(), upcoming.size()); ++i) {
    const Args args = batch[i];
    if (!command.accepts(args.size())) continue;
    if (entry == nullptr || entry->key() != args[1]) entry = table.find(args[1]);
    if (entry == nullptr) continue;
    entry->prefetch_value();
    upcoming[count++] = {entry, args};
  }
  command.prefetch(std::span(upcoming).first(count));
}

}  // namespace

[[gnu::flatten]] void prefetch_pipeline(Engine& engine, const Session& client,
                                        const RequestBatch& batch) noexcept {
  // A client mostly repeats its last command.
  const RegisteredCommand* const command = client.last_command;
  const HashTable<Entry>& table = engine.keyspace()[client.db].table();
  if (table.size() >= TablePrefetch::kSmallTable) {
    prefetch_keys(engine, table, batch, command != nullptr ? command->likely_key : 1);
  }
  if (command != nullptr && command->prefetch != nullptr) prefetch_elements(table, batch, *command);
}

}  // namespace inlay::detail
