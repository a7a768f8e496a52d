#include "server/features/persistence/release_check.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "protocol/split_args.hpp"
#include "server/core/engine.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/rdb/value_writer.hpp"

namespace inlay::detail {

void check_data_fits_release(Engine& engine, const Scripting& scripting) {
  constexpr std::size_t kLongestShownKey = 128;
  const Release release = engine.config().release;
  if (release == Release::newest) return;
  const auto refuse = [&](std::string_view what) {
    throw std::runtime_error(
        fmt::format("Redis {} cannot hold {}; start without `redis-version` to keep or remove it",
                    engine.redis_version(), what));
  };
  if (release < Release::v7_0 && !scripting.library_sources().empty()) refuse("a function library");
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    database.table().for_each([&](const Entry* entry) {
      if (layout_for(*entry, rdb_target(release))) return;
      refuse(fmt::format("the {} {} in database {}{}", entry->type().name,
                         quote_arg(entry->key().substr(0, kLongestShownKey)), to_number(db),
                         entry->collection().next_deadline() ? ", whose fields have TTLs" : ""));
    });
  });
}

}  // namespace inlay::detail
